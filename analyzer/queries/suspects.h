// What to look at first, in plain words.
#pragma once

#include "queries/top_holders.h"

namespace mi {

// The last object through which most of a holder's memory is retained, before it spreads out.
struct Accumulation {
    uint64_t address = 0;
    std::string name;
    Amount retained;
};

struct Suspects {
    std::vector<std::string> sentences;
    std::optional<Accumulation> accumulation;  // of the top holder
};

// A few sentences: where memory accumulates, how much, of what and through which path, and any leak that
// matters. None if the heap is empty or cannot be seen. `holders` ranks the whole live heap.
Suspects find_suspects(Heap& heap, Names& names, const TopHolders& holders);

// "Account (2,000 objects)", or "2,000 blocks from open_accounts (shop.cpp:53)". A container's nodes bear its
// name without being containers, so they are "2,000 blocks of std::set<int>".
std::string counted_kind(uint64_t count, const std::string& kind, bool are_nodes);

}  // namespace mi
