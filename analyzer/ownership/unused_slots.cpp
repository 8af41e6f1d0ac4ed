#include "ownership/unused_slots.h"

namespace mi {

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
