#include "graph/reachability.h"

#include <deque>

namespace mi {

void mark_reachable(const Graph& graph, std::span<const Node> starts, Bits& marked) {
    // With a queue the next nodes are known early, so the processor overlaps their cache misses.
    std::deque<Node> pending;
    const auto visit = [&](Node node) {
        if (marked[node]) return;
        marked[node] = true;
        pending.push_back(node);
    };
    for (const Node start : starts) visit(start);
    for (; !pending.empty(); pending.pop_front()) {
        graph.for_edges_from(pending.front(), [&](Edge, Node target) { visit(target); });
    }
}

Bits reachable(const Graph& graph, std::span<const Node> starts) {
    Bits marked(graph.size());
    mark_reachable(graph, starts, marked);
    return marked;
}

Bits retained_by(const Graph& graph, std::span<const Node> entries, const Bits& selection) {
    Bits retained = selection;  // as marks, they stop the search
    mark_reachable(graph, entries, retained);
    for (Node node = 0; node < graph.size(); node++) retained[node] = selection[node] || !retained[node];
    return retained;
}

ShortestPaths shortest_paths(const Graph& graph, std::span<const Node> starts) {
    ShortestPaths paths{.order = {}, .previous = std::vector<Node>(graph.size(), none)};
    paths.order.reserve(graph.size());
    const auto visit = [&paths](Node node, Node previous) {
        if (paths.previous[node] != none) return;
        paths.previous[node] = previous;
        paths.order.push_back(node);
    };
    for (const Node start : starts) visit(start, start);
    for (size_t next = 0; next < paths.order.size(); next++) {
        const Node node = paths.order[next];
        graph.for_edges_from(node, [&](Edge, Node target) { visit(target, node); });
    }
    return paths;
}

}  // namespace mi
