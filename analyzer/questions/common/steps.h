// A path through the heap, as its user thinks of it.
#pragma once

#include "heap/names.h"

namespace mi {

struct Step {
    Node node = none;  // the first, if the step stands for several
    std::string name;
    std::string via;                  // where the step before it keeps the reference
    bool via_is_field = false;        // as opposed to an offset or a frame
    std::optional<uint64_t> address;  // of an object
    uint64_t count = 1;               // more than 1 for a folded chain
    uint64_t retained = 0;
    Reason reason = {};  // of the reference that leads to it; none for the first step
};

// A dozen steps at most, however many `nodes` there are. Each node must have a reference to the next.
std::vector<Step> steps_along(Heap& heap, Names& names, std::span<const Node> nodes);

// Where a search for paths starts. Of equally short paths it keeps the one from the earliest start, so the
// most prominent come first. Going into a root's field is no step, so the fields are among them.
std::vector<Node> ranked_roots(const Heap& heap);

// The place of the reference that leads to nodes[index], with keys and indexes where the answer may have
// those.
std::string via_at(const Heap& heap, Names& names, std::span<const Node> nodes, size_t index);

// Of the references that count, the first that owns, or else the first.
Edge owning_edge(const Heap& heap, Node source, Node target);

}  // namespace mi
