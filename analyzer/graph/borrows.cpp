// A borrow counts only where nothing owns. Among the live nodes that the roots do not own, the owning edges
// form components, and a borrow counts if it enters one that no other owns:
//
//     stack A ..> vector -> element <.. stack B         A's borrow counts, B's does not
//
// An owner may itself be reached only through what it owns, by a borrow back to it. So a last search from
// the roots restores any borrow without which a node would be lost.
#include "graph/borrows.h"

#include "graph/components.h"
#include "graph/reachability.h"

namespace mi {
namespace {

// `entering` are the borrows from owned nodes to others.
void restore_lifelines(const Graph& graph, const Bits& owned, std::span<const Edge> entering,
                       Bits& needless) {
    Bits reached = owned;
    std::vector<Node> pending;
    std::vector<Edge> spare;
    const auto reach = [&](Node node) {
        if (!reached[node]) pending.push_back(node);
        reached[node] = true;
    };
    const auto follow = [&](Edge edge, Node target) {
        if (!needless[edge]) return reach(target);
        if (!reached[target]) spare.push_back(edge);
    };
    for (const Edge edge : entering) follow(edge, graph.targets[edge]);
    for (size_t next_spare = 0; !pending.empty() || next_spare < spare.size();) {
        if (pending.empty()) {
            const Edge edge = spare[next_spare++];
            needless[edge] = reached[graph.targets[edge]];
            reach(graph.targets[edge]);
        } else {
            const Node node = pending.back();
            pending.pop_back();
            graph.for_edges_from(node, follow);
        }
    }
}

}  // namespace

Bits needless_borrows(const Graph& graph, std::span<const Node> roots, const Bits& live,
                      const Bits& borrows) {
    const Graph owning = graph.ignoring(borrows);
    const Bits owned = reachable(owning, roots);
    Bits needless = borrows;
    if (owned == live) return needless;

    const Bits borrowed = live.without(owned);
    const Components components = strong_components(owning, borrowed);
    const Bits has_no_owner = source_components(owning, components);
    std::vector<Edge> entering;
    Node source = 0;
    borrows.for_each(borrows.size(), [&](Edge edge) {
        const Node target = graph.targets[edge];
        if (!borrowed[target] || !graph.counts(edge)) return;
        if (has_no_owner[components.of[target]]) needless[edge] = false;
        while (graph.first[source + 1] <= edge) source++;
        if (owned[source]) entering.push_back(edge);
    });
    restore_lifelines(graph, owned, entering, needless);
    return needless;
}

}  // namespace mi
