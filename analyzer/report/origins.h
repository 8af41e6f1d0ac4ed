// For each row of the folded dominator tree: how the roots reach it, and which calls allocated it.
#pragma once

#include "queries/why.h"
#include "report/outline.h"

namespace mi {

// A call, and the calls that led to it. Stacks share their outer calls.
struct Call {
    uint32_t caller = none;
    uint32_t frame = 0;
};

struct Origin {
    struct Stack {
        uint32_t call = 0;  // the innermost
        Amount amount;      // in the row and below it
    };
    std::vector<Step> path;     // to the row's object that retains most; empty if it has none
    std::vector<Stack> stacks;  // the heaviest few
};

struct Origins {
    std::vector<Origin> of_row;
    std::vector<Call> calls;
    NameTable frames;
};

// `branch_of` is by node, as add_by_dominator() gave it.
Origins find_origins(Heap& heap, Names& names, const Outline::Folded& tree,
                     std::span<const Outline::Id> branch_of);

}  // namespace mi
