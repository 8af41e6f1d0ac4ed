#pragma once

#include "graph/ordered_graph.h"
#include "heap/heap.h"

namespace mi {

// Makes questions about one object or set quick. It costs more than a single question does, so it is for
// those who ask many.
class HeapIndex {
public:
    explicit HeapIndex(Heap& heap);

    // Of the references that count.
    const OrderedGraph& graph() const { return graph_; }
    // The same as retained_by() on the heap's graph and entries.
    Bits retained_by(const Bits& selection) const;
    // The same as reachable(), given what the selection retains.
    Bits reached_from(const Bits& selection, const Bits& retained) const;
    // The nodes with a reference of any strength to `node`, rising.
    std::span<const Node> sources_of(Node node) const;
    // All nodes, and those whose nearest dominator is `node`: those that retain most first, and else rising.
    std::span<const Node> by_retained_size() const { return by_retained_size_; }
    std::span<const Node> dominated_by(Node node) const;

private:
    const DominatorTree& tree_;
    OrderedGraph graph_;
    OwnedGraph sources_;
    std::vector<Node> by_retained_size_;
    OwnedGraph dominated_;
    Bits entries_;
};

}  // namespace mi
