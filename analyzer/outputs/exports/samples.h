// The heap as a profile: a tree of frames, some of which have objects.
#pragma once

#include "heap/names.h"

namespace mi {

struct Samples {
    struct Frame {
        std::string name;
        std::string location;  // file:line; empty if unknown
    };
    struct Branch {
        uint32_t parent = none;  // lower than its own index
        uint32_t frame = 0;
        Amount amount;
        Amount allocated = {};  // an estimate, since the program started
    };
    bool has_allocated = false;
    std::vector<Frame> frames;
    std::vector<Branch> branches;

    // Innermost first.
    std::vector<uint32_t> frames_of(uint32_t branch) const;
};

// By allocation stack, inlined frames included.
Samples samples_by_stack(Heap& heap, Names& names, const Bits& nodes, bool with_allocated);
// By holder, and from there down the dominator tree, folded as in `mi tree`.
Samples samples_by_path(Heap& heap, Names& names, const Bits& nodes);

}  // namespace mi
