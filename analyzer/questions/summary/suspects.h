// What to look at first, in plain words.
#pragma once

#include "questions/top/holders.h"

namespace mi {

// The accumulation point: the deepest object that still retains most of a holder's memory.
struct Accumulation {
    uint64_t address = 0;
    std::string name;
    Amount retained;
};

struct Suspects {
    std::vector<std::string> sentences;
    std::optional<Accumulation> accumulation;  // of the top holder
};

// A few sentences on what makes the process large, the largest cause first. For the live heap they say where
// memory accumulates, how much, of what and through which path. None if the heap cannot be seen. `holders`
// ranks the whole live heap, and `allocator_unused` is the allocator's resident memory beyond the blocks'
// sizes.
Suspects find_suspects(Heap& heap, Names& names, TopHolders holders, uint64_t allocator_unused);

// "Account (2,000 objects)", or "2,000 blocks from open_accounts (shop.cpp:53)". A container's nodes have the
// container's name but are not containers, so they are "2,000 blocks of std::set<int>".
std::string counted_kind(uint64_t count, const std::string& kind, bool are_nodes);

}  // namespace mi
