// Strong components come from the path-based method. A depth-first search keeps its unfinished nodes on a
// stack, with a boundary where each tentative component starts. An edge back into the stack closes a cycle
// and removes the boundaries above its target; a node that is left while still on a boundary ends a
// component. Weak components come from union-find.
#include "graph/components.h"

#include <algorithm>

namespace mi {
namespace {

template <class Visit>
void for_edges_between(const Graph& graph, const Components& components, Visit visit) {
    for (Node node = 0; node < graph.size(); node++) {
        const uint32_t source = components.of[node];
        if (source == none) continue;
        graph.for_edges_from(node, [&](Edge, Node target) {
            const uint32_t other = components.of[target];
            if (other != none && other != source) visit(source, other);
        });
    }
}

}  // namespace

Components strong_components(const Graph& graph, const Bits& within) {
    // Until a node is finished, `of` holds its position in `unfinished`.
    Components components{std::vector<uint32_t>(graph.size(), none)};
    Bits finished(graph.size());
    std::vector<Node> unfinished;
    std::vector<uint32_t> boundaries;
    std::vector<std::pair<Node, Edge>> path;

    const auto enter = [&](Node node) {
        components.of[node] = static_cast<uint32_t>(unfinished.size());
        boundaries.push_back(components.of[node]);
        unfinished.push_back(node);
        path.emplace_back(node, graph.first[node]);
    };
    const auto leave = [&](Node node) {
        path.pop_back();
        if (boundaries.back() != components.of[node]) return;
        for (; unfinished.size() > boundaries.back(); unfinished.pop_back()) {
            components.of[unfinished.back()] = components.count;
            finished[unfinished.back()] = true;
        }
        boundaries.pop_back();
        components.count++;
    };

    for (Node start = 0; start < graph.size(); start++) {
        if (within[start] && !finished[start]) enter(start);
        while (!path.empty()) {
            const Node node = path.back().first;
            const Edge edge = path.back().second++;
            if (edge == graph.first[node + 1]) {
                leave(node);
                continue;
            }
            const Node target = graph.targets[edge];
            if (!graph.counts(edge) || !within[target] || finished[target]) continue;
            if (components.of[target] == none) enter(target);
            while (boundaries.back() > components.of[target]) boundaries.pop_back();
        }
    }
    return components;
}

Components strong_components(const Graph& graph) {
    return strong_components(graph, Bits(graph.size(), true));
}

Components weak_components(const Graph& graph, const Bits& within) {
    // At first `of` links each node to a lower one of its group, or to itself.
    Components components{std::vector<uint32_t>(graph.size(), none)};
    std::vector<uint32_t>& link = components.of;
    const auto lowest = [&link](Node node) {
        while (link[node] != node) node = link[node] = link[link[node]];
        return node;
    };
    const std::vector<Node> members = members_of(within);
    for (const Node node : members) link[node] = node;
    for (const Node node : members) {
        graph.for_edges_from(node, [&](Edge, Node target) {
            if (!within[target]) return;
            const Node a = lowest(node), b = lowest(target);
            link[std::max(a, b)] = std::min(a, b);
        });
    }
    for (const Node node : members) link[node] = link[node] == node ? components.count++ : link[link[node]];
    return components;
}

OwnedGraph condensed(const Graph& graph, const Components& components) {
    return build_graph(components.count, [&](auto add) { for_edges_between(graph, components, add); });
}

Bits source_components(const Graph& graph, const Components& components) {
    Bits is_source(components.count, true);
    for_edges_between(graph, components, [&](uint32_t, uint32_t target) { is_source[target] = false; });
    return is_source;
}

std::vector<Node> entry_points(const Graph& graph, const Bits& within) {
    const Components components = strong_components(graph, within);
    Bits needs_entry = source_components(graph, components);
    std::vector<Node> entries;
    for (Node node = graph.size(); node-- > 0;) {
        if (!within[node] || !needs_entry[components.of[node]]) continue;
        needs_entry[components.of[node]] = false;
        entries.push_back(node);
    }
    std::reverse(entries.begin(), entries.end());
    return entries;
}

}  // namespace mi
