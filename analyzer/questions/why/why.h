#pragma once

#include "graph/reachability.h"
#include "questions/common/answer.h"
#include "questions/common/stack_borrows.h"
#include "questions/common/steps.h"

namespace mi {

struct Path {
    std::vector<Step> steps;  // from a root, or from the head of an island
    // The selected objects whose shortest path is like this one. Zero if the path is listed only to show that
    // its root holds the selection too.
    Amount like;
    uint64_t like_threads =
        0;  // the further threads that hold the selection through an object of the same kind
};

struct Why {
    Amount selected;
    Amount leaked;
    uint64_t root_count = 0;  // that hold any of the selection
    std::vector<Path> paths;
    uint64_t path_count = 0;  // listed or not
    std::vector<Path> island_paths;
    uint64_t island_path_count = 0;
    std::vector<StackBorrow> stack_borrows;
};

Why why(Heap& heap, Names& names, const Bits& selection, size_t limit);

// One search, which then gives a shortest path to any node: from a root, or from the head of its island.
class PathsToAll {
public:
    PathsToAll(Heap& heap, Names& names);

    std::vector<Step> steps_to(Node node) const;

private:
    Heap& heap_;
    Names& names_;
    ShortestPaths search_;
};

void write_text(const Why& why, const Context& context, Screen& screen);
Json json_of(const Why& why);

}  // namespace mi
