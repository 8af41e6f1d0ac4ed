// What makes a process large, besides the holders of its live heap.
#pragma once

#include "questions/top/holders.h"

namespace mi {

struct Cause {
    uint64_t resident = 0;
    std::vector<std::string> sentences;
};

// Those that matter beside the rest of the process, in no order. `allocator_unused` is the allocator's
// resident memory, less the sizes of the blocks in it.
std::vector<Cause> causes_outside_heap(Heap& heap, Names& names, const TopHolders& holders,
                                       uint64_t allocator_unused);

// "42%", "all", "nearly all" or "under 1%". It never rounds a part up to the whole.
std::string share(uint64_t part, uint64_t whole);

}  // namespace mi
