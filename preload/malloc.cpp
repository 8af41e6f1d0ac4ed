// The malloc family, with glibc's answers in the edge cases.
#include "control/control_signal.h"
#include "heap.h"
#include "ledger/extent_hooks.h"
#include "ledger/heap_errors.h"
#include "next.h"
#include "system/elf_image.h"

namespace {

using namespace mi;
using preload::product_or_too_much;

// Whether a pointer that is not one of our blocks may belong to another allocator: a block from before our
// start-up, from another linker namespace, or from a library that the program calls by its own function
// names. If so, it goes to the next allocator, as it would without the profiler.
bool may_be_foreign(const void* pointer) {
    if (pointer == nullptr || ledger::is_in_heap(pointer)) return false;
    if (!preload::glibc_is_next) return true;
    // glibc's blocks are aligned, have a header, and are not static data.
    const uintptr_t address = system::address_of(pointer);
    return address % ledger::granule == 0 && system::is_readable(address - sizeof(size_t)) &&
           system::module_at(address) == nullptr;
}

[[gnu::noinline]] void* reallocate_otherwise(void* pointer, size_t size) {
    if (may_be_foreign(pointer)) return preload::next().realloc(pointer, size);
    if (ledger::extent_hooks::is_lent_block(pointer)) return ledger::detail::refuse();
    ledger::abort_for_bad_pointer("realloc", pointer);
}

void* allocate_aligned(size_t alignment, size_t size, unwind::Caller caller) {
    if (alignment > SIZE_MAX / 2 + 1) {
        errno = EINVAL;
        return nullptr;
    }
    return ledger::allocate(size, preload::alignment_flags(std::bit_ceil(alignment)),
                            unwind::capture(caller));
}

[[gnu::always_inline]] inline void* reallocate(void* pointer, size_t size, unwind::Caller caller) {
    if (pointer == nullptr) return ledger::allocate(size, unwind::capture(caller));
    const ledger::Block block = ledger::find(pointer);
    if (!block) [[unlikely]]
        return reallocate_otherwise(pointer, size);
    if (size != 0) return ledger::reallocate(block, size, 0, unwind::capture(caller));
    ledger::release(block);
    return nullptr;
}

[[gnu::noinline]] void free_otherwise(void* pointer) {
    if (may_be_foreign(pointer)) return preload::next().free(pointer);
    if (!ledger::extent_hooks::is_lent_block(pointer)) ledger::abort_for_bad_pointer("free", pointer);
}

[[gnu::always_inline]] inline void release(void* pointer) {
    if (const ledger::Block block = ledger::find(pointer)) [[likely]] {
        ledger::release(block);
    } else if (pointer != nullptr) {
        free_otherwise(pointer);
    }
}

[[gnu::noinline]] void release_for_loader(void* pointer) {
    unwind::loader_frees(pointer);
    release(pointer);
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier): glibc's names
extern "C" {

MI_EXPORT void* malloc(size_t size) noexcept { return ledger::allocate(size, unwind::capture(MI_CALLER())); }

MI_EXPORT void* calloc(size_t count, size_t size) noexcept {
    control::keep_control_signal();
    return ledger::allocate(product_or_too_much(count, size), unwind::capture(MI_CALLER()));
}

MI_EXPORT void* realloc(void* pointer, size_t size) noexcept {
    return reallocate(pointer, size, MI_CALLER());
}

MI_EXPORT void* reallocarray(void* pointer, size_t count, size_t size) noexcept {
    // Like glibc's version, this calls the program's realloc if the program has its own.
    const size_t total = product_or_too_much(count, size);
    return preload::malloc_is_ours ? reallocate(pointer, total, MI_CALLER()) : realloc(pointer, total);
}

MI_EXPORT void free(void* pointer) noexcept {
    const uintptr_t caller = system::address_of(__builtin_return_address(0));
    if (caller - preload::loader_code.begin < preload::loader_code.size) [[unlikely]] {
        release_for_loader(pointer);
    } else {
        release(pointer);
    }
}

MI_EXPORT void free_sized(void* pointer, size_t /*size*/) noexcept { free(pointer); }
MI_EXPORT void free_aligned_sized(void* pointer, size_t /*alignment*/, size_t /*size*/) noexcept {
    free(pointer);
}

MI_EXPORT void* memalign(size_t alignment, size_t size) noexcept {
    return allocate_aligned(alignment, size, MI_CALLER());
}
MI_EXPORT void* aligned_alloc(size_t alignment, size_t size) noexcept {
    return allocate_aligned(alignment, size, MI_CALLER());
}
MI_EXPORT void* valloc(size_t size) noexcept {
    return allocate_aligned(system::page_size, size, MI_CALLER());
}

MI_EXPORT void* pvalloc(size_t size) noexcept {
    return allocate_aligned(system::page_size, std::max(size, system::page_up(size)), MI_CALLER());
}

MI_EXPORT int posix_memalign(void** result, size_t alignment, size_t size) noexcept {
    if (!std::has_single_bit(alignment) || alignment < sizeof(void*)) return EINVAL;
    void* block = allocate_aligned(alignment, size, MI_CALLER());
    if (block == nullptr) return ENOMEM;
    *result = block;
    return 0;
}

// Returns the requested size rather than the slot's, so that no program stores pointers where the scan does
// not look.
MI_EXPORT size_t malloc_usable_size(void* pointer) noexcept {
    if (const ledger::Block block = ledger::find(pointer)) return block.size();
    return may_be_foreign(pointer) ? preload::next().malloc_usable_size(pointer) : 0;
}

// A program that wraps malloc reaches glibc's by these names.
#define MI_ALIAS(name) MI_EXPORT [[gnu::alias(#name)]] decltype(name) __libc_##name;
#pragma GCC diagnostic ignored "-Wmissing-attributes"
MI_ALIAS(malloc)
MI_ALIAS(calloc)
MI_ALIAS(realloc)
MI_ALIAS(free)
MI_ALIAS(memalign)
MI_ALIAS(valloc)
MI_ALIAS(pvalloc)

}  // extern "C"
// NOLINTEND(bugprone-reserved-identifier)
