// Lists the chunks of all of glibc's arenas, and those that have a mapping of their own. A chunk in a
// thread's cache or a fast bin looks as if it were in use; see caches.h.
#pragma once

#include "outside/glibc_heap/arenas.h"

namespace mi::glibc_heap {

// Chunks that follow one another without a break.
struct Stretch {
    Range range;
    uint32_t arena;
    uintptr_t top;  // its last chunk, if that is the arena's top; else 0
};

struct HeapWalk {
    Arenas arenas;
    // These two by rising address, without overlap.
    system::ScratchVector<Range> blocks;
    std::vector<Stretch> stretches;
    // All that is the allocator's. That leaves out what could not be walked.
    std::vector<Range> owned;
    uint64_t unwalked_bytes = 0;
};

HeapWalk walk_heap(const HeapImage& image, Range libc_data);

}  // namespace mi::glibc_heap
