#pragma once

#include "outputs/page/breakdowns.h"
#include "outputs/page/row_stacks.h"
#include "questions/common/caveats.h"

namespace mi {

// What a page is about: the last snapshot, and outlines of all. Only one heap is in memory at a time.
struct Series {
    struct Moment {
        std::string file;
        Process process;
        Caveats caveats;
        uint64_t resident = 0;
        Amount live;
        Amount leaked;
    };

    // `files` are oldest first.
    Series(const std::vector<std::string>& files, const HeapOptions& options);

    std::vector<Moment> moments;
    Outline dominators{"live heap"};
    Outline callers{"live heap"};
    Outline kinds{"live heap"};
    StackTallies stacks;

    // Of the last snapshot:
    std::unique_ptr<Heap> heap;
    std::unique_ptr<Names> names;
    Placement placement;
    std::vector<Outline::Id> caller_of_stack;
};

}  // namespace mi
