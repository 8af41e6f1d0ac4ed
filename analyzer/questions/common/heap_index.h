#pragma once

#include "graph/ordered_graph.h"
#include "heap/heap.h"

namespace mi {

// Indexes that speed up questions about one object or one set of objects. Building them costs more than
// answering one question does, so they pay off only for a caller that asks many.
class HeapIndex {
public:
    explicit HeapIndex(Heap& heap);

    // Has only the references that count.
    const OrderedGraph& graph() const { return graph_; }
    // The same as retained_by() on the heap's graph and entries.
    Bits retained_by(const Bits& selection) const;
    // The same as reachable(). `retained` must be retained_by(selection).
    Bits reached_from(const Bits& selection, const Bits& retained) const;
    // The nodes with a reference of any strength to `node`, in ascending order.
    std::span<const Node> sources_of(Node node) const;
    // All nodes, and the children of `node` in the dominator tree. Both are sorted by descending retained
    // size, and then by id.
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
