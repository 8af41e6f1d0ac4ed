#include "control/control_signal.h"
#include "next.h"
#include "system/range.h"

namespace {

// glibc takes our and jemalloc's thread-local data out of a thread's stack, and a snapshot's signal needs a
// frame on it. A stack that was cut to fit gets that much back.
constexpr size_t small_stack = size_t{256} << 10, extra_stack = size_t{16} << 10;

bool is_small_and_glibcs(const pthread_attr_t& attributes, size_t& size) {
    void* bottom = nullptr;
    pthread_attr_getstack(&attributes, &bottom, &size);
    // glibc stores the top, which is null unless the program supplies the stack.
    return size > 0 && size < small_stack && mi::system::address_of(bottom) + size == 0;
}

}  // namespace

extern "C" MI_EXPORT int pthread_create(pthread_t* thread, const pthread_attr_t* attributes,
                                        void* (*start)(void*), void* argument) noexcept {
    pthread_attr_t roomier;
    size_t size = 0;
    if (attributes != nullptr && is_small_and_glibcs(*attributes, size)) {
        roomier = *attributes;
        pthread_attr_setstacksize(&roomier, size + extra_stack);
        attributes = &roomier;
    }
    const int result = mi::preload::next().pthread_create(thread, attributes, start, argument);
    mi::control::keep_control_signal();
    return result;
}
