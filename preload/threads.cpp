#include "control/control_signal.h"
#include "control/service.h"
#include "ledger/mappings.h"
#include "ledger/thread_origins.h"
#include "next.h"
#include "system/elf_image.h"
#include "system/glibc_layout.h"
#include "system/kernel.h"
#include "unwind/capture.h"

namespace {

// glibc takes our and jemalloc's thread-local data out of a thread's stack, and a snapshot's signal handler
// needs a frame there too. So a small stack, which the program may have sized exactly, is enlarged to make up
// for that.
constexpr size_t small_stack = size_t{256} << 10, extra_stack = size_t{16} << 10;

bool is_small_and_glibcs(const pthread_attr_t& attributes, size_t& size) {
    void* bottom = nullptr;
    pthread_attr_getstack(&attributes, &bottom, &size);
    // glibc stores the top, which is null unless the program supplies the stack.
    return size > 0 && size < small_stack && mi::system::address_of(bottom) + size == 0;
}

// Whether it is safe to read the pthread_t at `address` after the thread has started. The new thread may have
// freed that memory by then.
bool stays_mapped(uintptr_t address, mi::unwind::Caller caller) {
    namespace glibc = mi::system::glibc;
    const uintptr_t own = mi::system::thread_pointer();
    const mi::system::Range stack = own == glibc::main_thread_pointer()
                                        ? mi::system::Range{caller.sp, glibc::main_stack_end()}
                                        : glibc::stack_block(own);
    // If the caller is a coroutine, the range from its sp to the main stack's end is huge, and covers all
    // sorts of other memory.
    constexpr uintptr_t largest_stack = uintptr_t{64} << 20;
    return (stack.contains(address) && stack.size() <= largest_stack) ||
           mi::system::module_at(address) != nullptr || mi::ledger::is_in_lasting_heap(address);
}

// `thread` is where `create` stores the new thread's id.
template <class Create>
[[gnu::always_inline]] inline int recorded(const pthread_t* thread, mi::unwind::Caller caller,
                                           Create create) {
    const bool can_record =
        mi::control::is_served_process() && stays_mapped(mi::system::address_of(thread), caller);
    const int result = create();
    if (result == 0 && can_record) {
        const pthread_t id = *thread;
        mi::ledger::record_thread(id, mi::unwind::capture(caller));
    }
    mi::control::keep_control_signal();
    return result;
}

}  // namespace

extern "C" {

MI_EXPORT int pthread_create(pthread_t* thread, const pthread_attr_t* attributes, void* (*start)(void*),
                             void* argument) noexcept {
    pthread_attr_t roomier;
    size_t size = 0;
    if (attributes != nullptr && is_small_and_glibcs(*attributes, size)) {
        roomier = *attributes;
        pthread_attr_setstacksize(&roomier, size + extra_stack);
        attributes = &roomier;
    }
    return recorded(thread, MI_CALLER(),
                    [&] { return mi::preload::next().pthread_create(thread, attributes, start, argument); });
}

MI_EXPORT int thrd_create(thrd_t* thread, thrd_start_t start, void* argument) {
    return recorded(thread, MI_CALLER(),
                    [&] { return mi::preload::next().thrd_create(thread, start, argument); });
}

}  // extern "C"
