#pragma once

#include "graph/graph.h"

namespace mi {

// A copy of a graph for repeated searches in both directions. A search of the original waits for memory at
// nearly every node. Here the nodes are stored in an order that most edges follow, so that a search reads
// the copy from one end to the other, and only its marks are touched at random.
class OrderedGraph {
public:
    // `order` has each node once. Any order gives the same answers; a depth-first one gives them soonest.
    OrderedGraph(const Graph& graph, std::span<const Node> order);

    uint32_t position_of(Node node) const { return position_of_[node]; }
    // The nodes from one position up to another, and whether no edge leaves them.
    Bits nodes_at(uint32_t begin, uint32_t end) const;
    bool is_closed(uint32_t begin, uint32_t end) const;

    // The nodes that `starts` reach, or that lead to `ends`, without touching a node of `barrier`.
    Bits reached_from(const Bits& starts, const Bits& barrier) const;
    Bits leading_to(const Bits& ends, const Bits& barrier) const;

private:
    Bits search(bool is_backward, const Bits& starts, const Bits& barrier) const;

    std::vector<Node> order_;
    std::vector<uint32_t> position_of_;
    OwnedGraph forward_;
    OwnedGraph backward_;  // numbered from the end of the order, so that its edges mostly rise too
};

}  // namespace mi
