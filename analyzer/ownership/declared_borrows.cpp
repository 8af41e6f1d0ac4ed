// The rest of a pool is mostly released pieces, whose words are stale. Only its links to other pools own.
//
// A word that points into the middle of a block that a declared edge owns is a cursor, or chance. So is an
// unaligned one into what that block leads to: a small field beside the upper half of an old pointer. A
// JVM's own structures are never cleared, and hold none of what Java objects do. Nothing else holds them.
//
// What only declared borrows lead to, such as a soft referent or a cleaner's action, takes nothing from real
// owners.
#include "ownership/declared_borrows.h"

#include "graph/reachability.h"

namespace mi {

Bits reached_without_declared_borrows(const Graph& all, const Typing& typing, std::span<const Node> roots) {
    Bits borrows(all.targets.size());
    for (Edge edge = 0; edge < borrows.size(); edge++)
        borrows[edge] = typing.label(edge).hold == Hold::borrow;
    return reachable(all.ignoring(borrows), roots);
}

void add_borrows_near_declared(const Snapshot& snapshot, const TypedGraph& typed, std::span<const Node> roots,
                               const Bits& live, Reasons& reasons) {
    const auto demote = [&reasons](Edge edge) {
        if (reasons.strength(edge) >= Strength::unknown)
            reasons.of_edge[edge] = Reasons::plain(EdgeRule::beside_declared_owner);
    };
    const Graph graph = typed.all();
    const auto& into = typed.snapshot.references.into;
    Bits is_pool(graph.size()), is_runtimes(graph.size()), is_no_plain_pointer(graph.targets.size());
    for (Edge edge = 0; edge < graph.targets.size(); edge++) {
        const Node target = graph.targets[edge];
        const Label label = typed.typing.label(edge);
        if (label.hold == Hold::within) is_pool[target] = true;
        if (label.hold == Hold::ref && snapshot.hooked.declaration(target) == nullptr)
            is_runtimes[target] = true;
        is_no_plain_pointer[edge] = label.hold >= Hold::ref || into[edge] != 0;
    }
    const Bits is_behind = reachable(graph.ignoring(is_no_plain_pointer), members_of(is_runtimes));

    const Bits is_owned = reached_without_declared_borrows(graph, typed.typing, roots);
    const auto is_jvms = [&](Node node) {
        return node >= snapshot.objects.count() ? typed.kind_of(node) == RootKind::jvm
                                                : snapshot.is_allocated_by_described_jvm(node);
    };

    for (Node node = 0; node < graph.size(); node++) {
        const bool is_piece = node < snapshot.block_count() && node >= snapshot.heap_block_count;
        graph.for_edges_from(node, [&](Edge edge, Node target) {
            const Label label = typed.typing.label(edge);
            if (label.is_declared() && live[node] && !is_owned[node] && is_owned[target]) demote(edge);
            if (label.hold > Hold::pointer) return;
            const bool is_cursor =
                is_runtimes[target] ? into[edge] != 0 : is_behind[target] && into[edge] % sizeof(void*) != 0;
            const bool is_from_jvm = is_jvms(node) && !is_behind[node],
                       is_to_jvm = is_jvms(target) && !is_runtimes[target];
            const bool is_left_over =
                is_from_jvm ? is_behind[target] && !is_to_jvm : is_to_jvm && !is_behind[target];
            if (is_cursor || is_left_over || (is_pool[target] ? is_piece : is_pool[node])) demote(edge);
        });
    }
}

}  // namespace mi
