// Dominators by semi-NCA (Georgiadis, Tarjan and Werneck).
//
// Nodes are numbered by a depth-first search from a virtual start, number 0, that leads to every entry. A
// node's semidominator is the lowest number from which a path of higher numbers leads to it. Its dominator
// is then the nearest common ancestor of that and its search parent, in the tree built so far.
//
// An edge from a lower number is a candidate semidominator as it stands, so only edges from higher numbers
// are stored in reverse. Heaps are mostly trees, where those are few.
#include "graph/dominators.h"

#include <algorithm>
#include <deque>

#include "support/parallel.h"

namespace mi {
namespace {

using Number = uint32_t;

struct Search {
    std::vector<Number> number;  // by node; 0 if not reached
    // By number:
    std::vector<Node> node;
    std::vector<Number> parent;
    std::vector<Number> semi;

    struct Descent {
        Number from, to;
    };
    std::deque<Descent> descents;  // the edges to lower numbers
};

Search search_depth_first(const Graph& graph, std::span<const Node> entries) {
    Search search;
    search.number.resize(graph.size() + size_t{1});  // it is later reused by number
    for (auto* array : {&search.node, &search.parent, &search.semi}) array->reserve(graph.size() + size_t{1});
    const auto enter = [&](Node node, Number parent) {
        search.number[node] = static_cast<Number>(search.node.size());
        search.node.push_back(node);
        search.parent.push_back(parent);
        search.semi.push_back(parent);
        return search.number[node];
    };
    search.node.push_back(none);
    search.parent.push_back(0);
    search.semi.push_back(0);

    std::vector<Edge> next_edges;  // of each node above the current one
    for (const Node entry : entries) {
        Number current = search.number[entry] == 0 ? enter(entry, 0) : 0;
        search.semi[search.number[entry]] = 0;
        for (Edge edge = graph.first[entry], end = graph.first[entry + 1]; current != 0;) {
            if (edge == end) {
                if ((current = search.parent[current]) == 0) break;
                edge = next_edges.back();
                end = graph.first[search.node[current] + 1];
                next_edges.pop_back();
                continue;
            }
            if (!graph.counts(edge++)) continue;
            const Node node = graph.targets[edge - 1];
            if (const Number target = search.number[node]; target != 0) {
                if (target > current) search.semi[target] = std::min(search.semi[target], current);
                if (target < current) search.descents.push_back({current, target});
            } else if (const Number entered = enter(node, current);
                       graph.first[node] != graph.first[node + 1]) {
                next_edges.push_back(edge);
                current = entered;
                edge = graph.first[node];
                end = graph.first[node + 1];
            }
        }
    }
    return search;
}

OwnedGraph edges_from_higher_numbers(Search& search) {
    const auto descents = std::move(search.descents);
    return build_graph(search.node.size(), [&](auto add) {
        for (const auto [from, to] : descents) add(to, from);
    });
}

void find_semidominators(const Graph& predecessors, Search& search) {
    // The finished nodes form a forest whose paths are compressed as they are walked. `least` is the lowest
    // semidominator from a node up to, but not including, its `ancestor`.
    std::vector<Number> ancestor = search.parent;
    std::vector<Number> least = std::move(search.number);
    least.resize(ancestor.size());
    std::vector<Number> path;
    for (auto current = static_cast<Number>(ancestor.size() - 1); current > 0; current--) {
        predecessors.for_edges_from(current, [&](Edge, Number source) {
            for (Number step = source; ancestor[step] > current; step = ancestor[step]) path.push_back(step);
            for (; !path.empty(); path.pop_back()) {
                const Number step = path.back();
                least[step] = std::min(least[step], least[ancestor[step]]);
                ancestor[step] = ancestor[ancestor[step]];
            }
            search.semi[current] = std::min(search.semi[current], least[source]);
        });
        least[current] = search.semi[current];
    }
}

// Replaces each search parent by the dominator. Walking up one parent at a time is quadratic on a long list
// whose end shares many objects with its start, so each node also has a skew-binary jump to a far ancestor.
void find_dominators(Search& search) {
    std::vector<Number>& dominator = search.parent;
    std::vector<Number> jump(dominator.size());
    std::vector<uint8_t> jump_rank(dominator.size());  // a jump spans 2^rank - 1 levels
    for (Number current = 1; current < dominator.size(); current++) {
        const Number semi = search.semi[current];
        Number above = dominator[current];
        while (above > semi) above = jump[above] > semi ? jump[above] : dominator[above];
        dominator[current] = above;
        const bool merges = above != 0 && jump_rank[above] == jump_rank[jump[above]];
        jump[current] = merges ? jump[jump[above]] : above;
        jump_rank[current] = merges ? jump_rank[above] + 1 : 1;
    }
}

DominatorTree lay_out(Search search, Node graph_size) {
    const std::vector<Number>& dominator = search.parent;
    const auto count = static_cast<Number>(dominator.size());
    // A node's subtree size until it is placed, and from then on the position of its next child.
    std::vector<uint32_t>& slot = search.semi;
    DominatorTree tree;
    const auto place_nodes = [&] {
        std::fill(slot.begin(), slot.end(), 1);
        for (Number current = count - 1; current > 0; current--) slot[dominator[current]] += slot[current];
        slot[0] = 0;
        tree.order.resize(count - 1);
        tree.subtree_end.resize(count - 1);
        for (Number current = 1; current < count; current++) {
            const uint32_t position = slot[dominator[current]];
            tree.order[position] = search.node[current];
            tree.subtree_end[position] = slot[dominator[current]] += slot[current];
            slot[current] = position + 1;
        }
    };
    const auto note_parents = [&] {
        tree.parent.assign(graph_size, none);
        for (Number current = 1; current < count; current++)
            tree.parent[search.node[current]] = search.node[dominator[current]];
    };
    run_together({place_nodes, note_parents});
    return tree;
}

}  // namespace

void DominatorTree::accumulate(std::vector<uint64_t>& weights) const {
    for (auto node = order.rbegin(); node != order.rend(); ++node) {
        if (parent[*node] != none) weights[parent[*node]] += weights[*node];
    }
}

DominatorTree dominator_tree(const Graph& graph, std::span<const Node> entries) {
    Search search = search_depth_first(graph, entries);
    find_semidominators(edges_from_higher_numbers(search).view(), search);
    find_dominators(search);
    return lay_out(std::move(search), graph.size());
}

}  // namespace mi
