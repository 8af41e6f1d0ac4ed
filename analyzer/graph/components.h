#pragma once

#include "graph/graph.h"

namespace mi {

struct Components {
    std::vector<uint32_t> of;  // by node; none for a node that was left out
    uint32_t count = 0;
};

// The strongly connected components of the nodes `within`. Edges lead from higher numbers to lower ones.
Components strong_components(const Graph& graph, const Bits& within);
Components strong_components(const Graph& graph);

// The groups of nodes `within` that are connected when the direction of edges is disregarded.
Components weak_components(const Graph& graph, const Bits& within);

// The graph of the components, with an edge for each edge between two of them.
OwnedGraph condensed(const Graph& graph, const Components& components);

// By component: whether no other component has an edge to it.
Bits source_components(const Graph& graph, const Components& components);

// The fewest nodes from which all `within` can be reached: the highest node of each source component.
std::vector<Node> entry_points(const Graph& graph, const Bits& within);

}  // namespace mi
