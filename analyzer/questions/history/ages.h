// How old blocks are, and what their ages say of a holder's growth.
#pragma once

#include <array>

#include "questions/diff/diff.h"
#include "questions/top/holders.h"

namespace mi {

// A range in milliseconds, since only the clock tick in which a block was allocated is known.
struct Age {
    uint64_t least = 0, most = 0;
};

// Empty for a mapping or a declared piece, and where the snapshot has no ages.
std::optional<Age> age_of(const Snapshot& snapshot, Node object);

struct HolderAges {
    std::string name;
    uint64_t held = 0;
    std::array<uint64_t, 4>
        by_quarter{};  // of the process's life in which it was allocated, the latest first
    Trend trend = Trend::unknown;
    double rate = 0;  // bytes per second, if it is steady
};

// Empty where the snapshot has no ages.
std::vector<HolderAges> ages_of_holders(Heap& heap, std::span<const HolderRow> holders);

// In bytes per second. Empty unless the whole heap has grown steadily.
std::optional<double> steady_rate_of_heap(const History& history);

// Such as "40.0 MiB an hour". The unit of time suits a process that has run for `life` milliseconds.
std::string rate_in_words(double bytes_per_second, uint64_t life);

}  // namespace mi
