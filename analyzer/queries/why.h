#pragma once

#include "queries/stack_borrows.h"

namespace mi {

struct Step {
    std::string name;
    std::string via;                  // where the step before it keeps the reference
    bool via_is_field = false;        // as opposed to an offset or a frame
    std::optional<uint64_t> address;  // of an object; of the first if the step stands for several
    uint64_t count = 1;               // more than 1 for a folded chain
    uint64_t retained = 0;
};

struct Path {
    std::vector<Step> steps;  // from a root, or from the head of an island
    // The selected objects whose shortest path is like this one. None if it is there only to show that its
    // root holds the selection too.
    Amount like;
};

struct Why {
    Amount selected;
    Amount leaked;
    uint64_t root_count = 0;  // that hold any of the selection
    std::vector<Path> paths;
    uint64_t path_count = 0;  // listed or not
    std::vector<Path> island_paths;
    std::vector<StackBorrow> stack_borrows;
};

Why why(Heap& heap, Names& names, const Bits& selection, size_t limit);

}  // namespace mi
