#include "ownership/unused_slots.h"

namespace mi {
namespace {

// A container that has been destroyed, or is not constructed yet, still points at its old buffer. That block
// may now be another's, which then points at its start too.
void doubt_taken_buffers(const TypedGraph& graph, const Bits& has_stale, Bits& in_doubt) {
    const Graph all = graph.all();
    const Typing& typing = graph.typing;
    std::unordered_map<Node, Node> first_holders;
    for (Node node = 0; node < all.size(); node++) {
        all.for_edges_from(node, [&](Edge edge, Node target) {
            if (!has_stale[target] || !(typing.in_use.contains(target) || typing.lengths.contains(target)) ||
                typing.has_sharers[target])
                return;
            const Label label = typing.label(edge);
            const bool is_loose_word = graph.kind_of(node) == RootKind::thread && label.named == 0;
            if (graph.snapshot.references.into[edge] != 0 || is_loose_word || label.hold >= Hold::weak)
                return;
            if (first_holders.try_emplace(target, node).first->second != node) in_doubt[target] = true;
        });
    }
}

}  // namespace

Bits find_dead(const TypedGraph& graph, const std::function<ThreadsAtWork()>& find_threads) {
    const Graph all = graph.all();
    const Typing& typing = graph.typing;
    Bits dead(all.targets.size()), has_stale(all.size());
    Node source = 0;
    for (Edge edge = 0; edge < typing.labels.size(); edge++) {
        if (typing.labels[edge].hold != Hold::stale) continue;
        while (all.first[source + 1] <= edge) source++;
        dead[edge] = has_stale[source] = true;
    }
    if (has_stale.count() == 0) return dead;

    const ThreadsAtWork threads = find_threads();
    Bits is_touched(all.size());
    for (const Node thread : threads.sources)
        all.for_edges_from(thread, [&](Edge, Node target) { is_touched[target] = true; });
    Bits in_doubt = is_touched, fears_pointers(all.size());
    doubt_taken_buffers(graph, has_stale, in_doubt);
    for (const auto& [block, trust] : typing.trust)
        (trust == Trust::shaky ? in_doubt : fears_pointers)[block] = true;
    for (Node node = 0; node < all.size(); node++) {
        // A snapshot does not show the pointers to a variable, so any thread may be working on one.
        const bool may_be_changing =
            is_touched[node] || (node >= graph.snapshot.objects.count() && threads.is_any_in_container);
        all.for_edges_from(node, [&](Edge edge, Node target) {
            if (!has_stale[target]) return;
            const Hold hold = typing.label(edge).hold;
            const bool may_hold = hold != Hold::stale && hold != Hold::weak && hold != Hold::weak_counts;
            if (hold == Hold::owner ? may_be_changing : may_hold && fears_pointers[target])
                in_doubt[target] = true;
        });
    }
    in_doubt.for_each(all.size(), [&](Node node) {
        if (has_stale[node]) all.for_edges_from(node, [&](Edge edge, Node) { dead[edge] = false; });
    });
    return dead;
}

}  // namespace mi
