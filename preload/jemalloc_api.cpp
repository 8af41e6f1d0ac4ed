// jemalloc's own API, for programs that link it themselves. Their calls reach the embedded jemalloc, so
// that mallocx's blocks can go to free and its statistics describe the heap in use. As with
// malloc_usable_size, a block's size is the one that was asked for.
#include <span>

#include "heap.h"
#include "next.h"

namespace {

using namespace mi;

// "arena.N.reset" and "arena.N.destroy" free all of an arena's blocks at once.
bool discards_arena(std::span<const size_t> mib) {
    for (const char* name : {"arena.0.reset", "arena.0.destroy"}) {
        size_t known[3] = {}, length = std::size(known);
        if (mib.size() == length && jemalloc_mallctlnametomib(name, known, &length) == 0 &&
            mib[0] == known[0] && mib[2] == known[2]) {
            return true;
        }
    }
    return false;
}

void forget_blocks_of_arena(size_t arena) {
    // jemalloc refuses this for the arenas that it chose itself.
    unsigned automatic = 0;
    size_t size = sizeof automatic;
    if (jemalloc_mallctl("opt.narenas", &automatic, &size, nullptr, 0) != 0 || arena <= automatic) return;
    ledger::live_map.for_each_leaf([&](ledger::Leaf& leaf, uintptr_t first) {
        for (uintptr_t page = first; page < first + ledger::Leaf::span; page += system::page_size) {
            leaf.for_each_in_page(page, [&](uintptr_t block) {
                unsigned owner = 0;
                if (jemalloc_mallctl("arenas.lookup", &owner, &size, &block, sizeof block) == 0 &&
                    owner == arena) {
                    ledger::forget({block, &leaf});
                }
            });
        }
    });
}

// It would hand out blocks without a record.
bool is_batch_allocation(const char* name) { return std::string_view(name) == "experimental.batch_alloc"; }

void release(void* pointer, int flags) {
    if (const ledger::Block block = ledger::find(pointer)) {
        ledger::release(block, flags);
    } else {
        // A library that finds sdallocx takes malloc to be jemalloc's, whoever serves it.
        free(pointer);
    }
}

}  // namespace

extern "C" {

MI_EXPORT void* mallocx(size_t size, int flags) noexcept {
    return ledger::allocate(size, flags, unwind::capture(MI_CALLER()));
}

MI_EXPORT void* rallocx(void* pointer, size_t size, int flags) noexcept {
    const ledger::Block block = ledger::find(pointer);
    return block ? ledger::reallocate(block, size, flags, unwind::capture(MI_CALLER()))
                 : realloc(pointer, size);
}

MI_EXPORT size_t xallocx(void* pointer, size_t size, size_t extra, int /*flags*/) noexcept {
    const ledger::Block block = ledger::find(pointer);
    if (!block) return malloc_usable_size(pointer);
    const unwind::StackId stack = unwind::capture(MI_CALLER());
    const size_t most = size + std::min(extra, SIZE_MAX - size);
    if (!ledger::resize_in_place(block, most, stack, true) && block.size() < size) {
        ledger::resize_in_place(block, size, stack, true);
    }
    return block.size();
}

MI_EXPORT size_t sallocx(const void* pointer, int /*flags*/) noexcept {
    return malloc_usable_size(const_cast<void*>(pointer));
}
MI_EXPORT size_t nallocx(size_t size, int flags) noexcept {
    return ledger::slot_for(size, flags) != 0 ? size : 0;
}
MI_EXPORT void dallocx(void* pointer, int flags) noexcept { release(pointer, flags); }
MI_EXPORT void sdallocx(void* pointer, size_t /*size*/, int flags) noexcept { release(pointer, flags); }

MI_EXPORT int mallctlnametomib(const char* name, size_t* mib, size_t* length) noexcept {
    return is_batch_allocation(name) ? ENOENT : jemalloc_mallctlnametomib(name, mib, length);
}

MI_EXPORT int mallctlbymib(const size_t* mib, size_t length, void* old_value, size_t* old_size,
                           void* new_value, size_t new_size) noexcept {
    if (discards_arena({mib, length})) forget_blocks_of_arena(mib[1]);
    return jemalloc_mallctlbymib(mib, length, old_value, old_size, new_value, new_size);
}

MI_EXPORT int mallctl(const char* name, void* old_value, size_t* old_size, void* new_value,
                      size_t new_size) noexcept {
    size_t mib[8] = {}, length = std::size(mib);
    if (const int error = mallctlnametomib(name, mib, &length)) return error;
    if (discards_arena({mib, length})) forget_blocks_of_arena(mib[1]);
    return jemalloc_mallctl(name, old_value, old_size, new_value, new_size);
}

MI_EXPORT void malloc_stats_print(void (*write)(void*, const char*), void* argument,
                                  const char* options) noexcept {
    jemalloc_malloc_stats_print(write, argument, options);
}

}  // extern "C"
