#pragma once

#include "graph/graph.h"

namespace mi {

// Marks all that `starts` reach without passing a node that is marked already.
void mark_reachable(const Graph& graph, std::span<const Node> starts, Bits& marked);

Bits reachable(const Graph& graph, std::span<const Node> starts);

// The selection, and all that `entries` reach only through it. Every node must be reachable from `entries`.
Bits retained_by(const Graph& graph, std::span<const Node> entries, const Bits& selection);

// A breadth-first search: following `previous` from any reached node is a shortest way back to a start.
struct ShortestPaths {
    std::vector<Node> order;     // the reached nodes, nearest first
    std::vector<Node> previous;  // the node itself for a start, and none if it was not reached
};
ShortestPaths shortest_paths(const Graph& graph, std::span<const Node> starts);

}  // namespace mi
