// What a snapshot remembers of the time before it; see docs/snapshot-format.md. Times are milliseconds since
// the program started.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "format/estimate.h"

namespace mi {

class Element;

struct History {
    struct Moment {
        uint64_t time = 0, highest = 0, last = 0;
    };

    bool is_recorded = false;
    uint64_t duration = 0, peak = 0, peak_time = 0, midway = 0;
    std::vector<uint64_t> births;  // the start of each birth tick; empty if the ticks have wrapped around
    std::vector<Moment> moments;
    std::vector<format::SampledRecord> stacks;

    // Takes a child of <history>.
    void add(const Element& element, size_t stack_count);
};

}  // namespace mi
