// One step of a path through the heap, as it is shown to the user. Containers' internal blocks are skipped,
// and a chain of similar objects is folded into one step.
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

// Condenses a path of any length to about a dozen steps. Each of `nodes` must have a reference to the next.
std::vector<Step> steps_along(Heap& heap, Names& names, std::span<const Node> nodes);

// The starting nodes for a path search, most prominent first: among equally short paths, the search keeps the
// one from the earliest start. The roots' fields are included, since going from a root to its field does not
// count as a step.
std::vector<Node> ranked_roots(const Heap& heap);

// Names the place of the reference from nodes[index - 1] to nodes[index]. It has actual keys and indexes if
// the answer may show the program's data.
std::string via_at(const Heap& heap, Names& names, std::span<const Node> nodes, size_t index);

// Among the references from `source` to `target` that count, returns the first owning one, or else the first.
Edge owning_edge(const Heap& heap, Node source, Node target);

}  // namespace mi
