#pragma once

#include "graph/dominators.h"
#include "graph/number_sets.h"

namespace mi {

// For each node, the set of roots that reach it. Holders are numbered from 0.
struct Holders {
    std::vector<uint32_t> of;           // by node; none if no root reaches it
    std::vector<NumberSets::Id> roots;  // by holder: positions in the list of roots
    NumberSets sets;
};

// `roots` are among the entries of `tree`.
Holders find_holders(const Graph& graph, const DominatorTree& tree, std::span<const Node> roots);

}  // namespace mi
