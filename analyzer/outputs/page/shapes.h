// A cycle or an island as a graph that is small enough to draw: kinds are its nodes, and fields its edges.
#pragma once

#include "questions/cycles/cycles.h"
#include "questions/leaks/leaks.h"

namespace mi {

struct Shape {
    struct Arrow {
        uint32_t from = 0;  // positions in `kinds`
        uint32_t to = 0;
        std::vector<std::string> fields;  // or offsets; a last "…" stands for more
        bool in_cycle = false;
    };
    std::vector<Part> kinds;  // the last may stand for several; those of mappings have no amount
    std::vector<Arrow> arrows;
};

// For each row, the shape of its largest cycle or island.
struct Shapes {
    std::vector<Shape> cycles;
    std::vector<Shape> islands;
    std::vector<Shape> possible_islands;
};

// `strong` is what owning_components() gives.
Shapes find_shapes(const Heap& heap, Names& names, const Components& strong, const Cycles& cycles,
                   const Leaks& leaks);

}  // namespace mi
