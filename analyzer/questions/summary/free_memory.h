// The allocator's resident memory that no block uses, and the blocks that keep it from the kernel.
#pragma once

#include "heap/names.h"

namespace mi {

// These are estimates, since a snapshot does not have the allocator's own lists.
struct FreeMemory {
    uint64_t size = 0;
    uint64_t pinned = 0;  // the part in slabs that still have allocated blocks
    // The kind of the blocks that pin most of that, and how many of them lie in slabs that are mostly free.
    KindId kind = none;
    uint64_t count = 0;
};

// Whether the program would use glibc's malloc if it ran without libmi.so.
bool runs_on_glibcs_malloc(const Snapshot& snapshot);

// `unused` is the allocator's resident memory, less the sizes of the blocks in it.
FreeMemory find_free_memory(const Heap& heap, Names& names, uint64_t unused);

}  // namespace mi
