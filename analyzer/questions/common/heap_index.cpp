#include "questions/common/heap_index.h"

namespace mi {
namespace {

OwnedGraph distinct_sources(const Graph& graph) {
    return build_graph(graph.size(), [&](auto add) {
        std::vector<Node> latest_source(graph.size(), none);
        graph.for_all_edges([&](Node source, Node target) {
            if (std::exchange(latest_source[target], source) != source) add(target, source);
        });
    });
}

std::vector<Node> by_falling_weight(const std::vector<uint64_t>& weights) {
    std::vector<Node> nodes(weights.size());
    std::iota(nodes.begin(), nodes.end(), 0);
    std::ranges::stable_sort(nodes, std::greater(), [&](Node node) { return weights[node]; });
    return nodes;
}

OwnedGraph children_in(const DominatorTree& tree, std::span<const Node> order) {
    return build_graph(order.size(), [&](auto add) {
        for (const Node node : order) {
            if (tree.parent[node] != none) add(tree.parent[node], node);
        }
    });
}

std::span<const Node> targets_of(const OwnedGraph& graph, Node node) {
    return std::span(graph.targets).first(graph.first[node + 1]).subspan(graph.first[node]);
}

}  // namespace

HeapIndex::HeapIndex(Heap& heap)
    : tree_(heap.dominators()),
      graph_(heap.graph(), tree_.order),
      sources_(distinct_sources(heap.all_references())),
      by_retained_size_(by_falling_weight(heap.retained_sizes())),
      dominated_(children_in(tree_, by_retained_size_)),
      entries_(heap.node_count()) {
    for (const Node entry : heap.entries()) entries_[entry] = true;
}

Bits HeapIndex::retained_by(const Bits& selection) const {
    if (selection.count() != 1) {
        Bits retained = graph_.reached_from(entries_, selection);
        retained.flip();
        return retained;
    }
    const uint32_t top = graph_.position_of(members_of(selection)[0]);
    return graph_.nodes_at(top, tree_.subtree_end[top]);
}

Bits HeapIndex::reached_from(const Bits& selection, const Bits& retained) const {
    // What retains much of a heap seldom points at the rest.
    if (selection.count() == 1) {
        const uint32_t top = graph_.position_of(members_of(selection)[0]);
        if (graph_.is_closed(top, tree_.subtree_end[top])) return retained;
    }
    return graph_.reached_from(selection, Bits(selection.size()));
}

std::span<const Node> HeapIndex::sources_of(Node node) const { return targets_of(sources_, node); }

std::span<const Node> HeapIndex::dominated_by(Node node) const { return targets_of(dominated_, node); }

}  // namespace mi
