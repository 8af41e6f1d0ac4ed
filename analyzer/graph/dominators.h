#pragma once

#include "graph/graph.h"

namespace mi {

// A node dominates another if every path from the entries to that one passes through it.
struct DominatorTree {
    // By node, its nearest dominator; none if it has no dominator, or was not reached.
    std::vector<Node> parent;
    // The reached nodes in preorder: each is followed by all that it dominates.
    std::vector<Node> order;
    // By position in `order`: the position after that node's subtree.
    std::vector<uint32_t> subtree_end;

    // Turns each node's own weight into that of its subtree.
    void accumulate(std::vector<uint64_t>& weights) const;

    // Calls visit(node, group) for each node that no other node of its group dominates. group_of(node) is
    // below `groups`, or none.
    template <class GroupOf, class Visit>
    void for_outermost(size_t groups, GroupOf group_of, Visit visit) const {
        std::vector<uint32_t> covered_until(groups);
        for (uint32_t position = 0; position < order.size(); position++) {
            const uint32_t group = group_of(order[position]);
            if (group == none || position < covered_until[group]) continue;
            covered_until[group] = subtree_end[position];
            visit(order[position], group);
        }
    }
};

DominatorTree dominator_tree(const Graph& graph, std::span<const Node> entries);

}  // namespace mi
