// Directed graphs in compressed rows. Nothing in this layer recurses on a graph's depth: real heaps hold
// lists of millions.
#pragma once

#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

#include "graph/bits.h"

namespace mi {

using Node = uint32_t;
using Edge = uint32_t;

inline constexpr uint32_t none = UINT32_MAX;

// A view of arrays that live elsewhere.
struct Graph {
    std::span<const Edge> first;  // node n has the edges from first[n] up to first[n + 1]
    std::span<const Node> targets;
    const Bits* ignored = nullptr;  // edges to treat as absent

    Node size() const { return static_cast<Node>(first.size() - 1); }
    bool counts(Edge edge) const { return ignored == nullptr || !(*ignored)[edge]; }
    Graph ignoring(const Bits& edges) const { return {first, targets, &edges}; }

    Node source_of(Edge edge) const { return std::ranges::upper_bound(first, edge) - first.begin() - 1; }

    // Calls visit(edge, target).
    template <class Visit>
    void for_edges_from(Node node, Visit visit) const {
        for (Edge edge = first[node]; edge < first[node + 1]; edge++) {
            if (counts(edge)) visit(edge, targets[edge]);
        }
    }

    // Calls visit(source, target).
    template <class Visit>
    void for_all_edges(Visit visit) const {
        for (Node node = 0; node < size(); node++) {
            for_edges_from(node, [&](Edge, Node target) { visit(node, target); });
        }
    }
};

struct OwnedGraph {
    std::vector<Edge> first;
    std::vector<Node> targets;

    Graph view() const { return {first, targets}; }
};

// list_edges(add) calls add(source, target) for each edge. It runs twice: to count, then to fill.
template <class ListEdges>
OwnedGraph build_graph(size_t nodes, ListEdges list_edges) {
    OwnedGraph graph;
    graph.first.resize(nodes + 2);
    list_edges([&](Node source, Node) { graph.first[source + 2]++; });
    std::partial_sum(graph.first.begin(), graph.first.end(), graph.first.begin());
    graph.targets.resize(graph.first.back());
    list_edges([&](Node source, Node target) { graph.targets[graph.first[source + 1]++] = target; });
    graph.first.pop_back();
    return graph;
}

inline OwnedGraph reversed(const Graph& graph) {
    return build_graph(graph.size(), [&](auto add) {
        graph.for_all_edges([&](Node source, Node target) { add(target, source); });
    });
}

// The positions of the set bits, rising.
inline std::vector<Node> members_of(const Bits& set) {
    std::vector<Node> members;
    set.for_each(SIZE_MAX, [&members](Node node) { members.push_back(node); });
    return members;
}

}  // namespace mi
