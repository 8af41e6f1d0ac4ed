// The few places that explain most of the live heap.
#pragma once

#include "questions/top/holders.h"

namespace mi {

struct HeavyPlace {
    Node node = none;  // none for a holder whose memory is spread over many objects
    std::string name;  // its path, if it has one
    uint64_t size = 0;
};

// Largest first. None lies within another, and each has over a tenth of the live heap. If there is only one,
// its name is left empty.
std::vector<HeavyPlace> find_heavy_places(Heap& heap, Names& names, const TopHolders& holders);

}  // namespace mi
