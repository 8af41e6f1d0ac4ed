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

void restore_lifelines(const Graph& graph, const Bits& owned, Bits& needless) {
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
    for (Node node = 0; node < graph.size(); node++) {
        if (owned[node]) graph.for_edges_from(node, follow);
    }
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

    Bits borrowed(graph.size());
    for (Node node = 0; node < graph.size(); node++) borrowed[node] = live[node] && !owned[node];
    const Components components = strong_components(owning, borrowed);
    const Bits has_no_owner = source_components(owning, components);
    for (Edge edge = 0; edge < borrows.size(); edge++) {
        const Node target = graph.targets[edge];
        if (borrows[edge] && borrowed[target] && has_no_owner[components.of[target]]) needless[edge] = false;
    }
    restore_lifelines(graph, owned, needless);
    return needless;
}

}  // namespace mi
