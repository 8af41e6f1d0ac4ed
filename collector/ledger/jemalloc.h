// The embedded jemalloc, under the names that scripts/cmake/embedded_libraries.cmake gives it.
#pragma once

#include <cstddef>

extern "C" {
void* jemalloc_malloc(size_t size);
void* jemalloc_mallocx(size_t size, int flags);
size_t jemalloc_xallocx(void* block, size_t size, size_t extra, int flags);
void jemalloc_sdallocx(void* block, size_t size, int flags);
size_t jemalloc_nallocx(size_t size, int flags);
int jemalloc_mallctl(const char* name, void* old_value, size_t* old_size, void* new_value, size_t new_size);
int jemalloc_mallctlnametomib(const char* name, size_t* mib, size_t* length);
int jemalloc_mallctlbymib(const size_t* mib, size_t length, void* old_value, size_t* old_size,
                          void* new_value, size_t new_size);
void jemalloc_malloc_stats_print(void (*write)(void*, const char*), void* argument, const char* options);
}

namespace mi::ledger::jemalloc {

// The flags of mallocx, as in <jemalloc/jemalloc.h>, whose declarations clash with the interposers.
inline constexpr int alignment_flags = 0x3f;
inline constexpr int zero_flag = 0x40;
inline constexpr int cache_flags = 0xfff << 8;
inline constexpr int arena_flags = ~0 << 20;

// Slots up to this size lie in slabs. Larger ones have pages of their own.
inline constexpr size_t largest_small_slot = 14336;

// Slots up to this size may come from a thread's cache. jemalloc would zero such a slot by writing every
// byte.
inline constexpr size_t largest_cached_slot = 128 << 10;

// While this object lives, jemalloc zeroes a recycled slot of `size` bytes through zero_pages, which is
// cheaper than its own MADV_DONTNEED.
class ZeroingSlot {
public:
    explicit ZeroingSlot(size_t size);
    ~ZeroingSlot();
    ZeroingSlot(const ZeroingSlot&) = delete;
    ZeroingSlot& operator=(const ZeroingSlot&) = delete;
};

// At start-up. `programs_options` are those of a program that was linked with jemalloc, or null.
void configure(const char* programs_options);

// Call this before allocating a slot of `size` bytes. It corrects a jemalloc setting that matters only for
// large slots.
void expect_slot(size_t size);

// Whether jemalloc runs with our default options. If so, small slots lie in slabs of format::long_slab bytes.
bool has_usual_options();
bool never_unmaps();

// At start-up. A purge is needed most when the address space is used up, but the first one allocates tables.
void prepare_for_limit();

// Call this after the program has set a resource limit. Under one on address space, free pages are unmapped.
void note_new_limit();

// Unmaps the address space that jemalloc has kept from before such a limit.
void unmap_retained();

// Gives all free pages back to the kernel. False if that fails.
bool purge();

// Updates jemalloc's statistics, which do not change between calls of this.
void refresh_statistics();

// jemalloc's fork handlers, for the library to call in its own lock order. Null until it has started.
struct ForkHandlers {
    void (*before)();
    void (*in_parent)();
    void (*in_child)();
};
ForkHandlers fork_handlers();

}  // namespace mi::ledger::jemalloc
