// The rest of a pool is mostly released pieces, whose words are stale. Only its links to other pools own.
//
// A word that points into the middle of a block that a declared edge owns is a cursor, or chance. So is an
// unaligned one into what that block leads to: a small field beside the upper half of an old pointer. A
// JVM's own structures are never cleared, and hold none of what Java objects do. Nothing else holds them.
//
// What only declared borrows lead to, such as a soft referent or a cleaner's action, takes nothing from real
// owners.
#include "heap/declared_borrows.h"

#include "graph/reachability.h"

namespace mi {

void add_borrows_near_declared(const Heap& heap, Reasons& reasons) {
    const auto demote = [&reasons](Edge edge) {
        if (reasons.strength(edge) >= Strength::unknown)
            reasons.of_edge[edge] = Reasons::plain(EdgeRule::beside_declared_owner);
    };
    const Graph graph = heap.all_references();
    const auto& into = heap.snapshot().references.into;
    Bits is_pool(heap.node_count()), is_runtimes(heap.node_count()),
        is_no_plain_pointer(graph.targets.size());
    for (Edge edge = 0; edge < graph.targets.size(); edge++) {
        const Node target = graph.targets[edge];
        const Label label = heap.typing().label(edge);
        if (label.hold == Hold::within) is_pool[target] = true;
        if (label.hold == Hold::ref && heap.declaration(target) == nullptr) is_runtimes[target] = true;
        is_no_plain_pointer[edge] = label.hold >= Hold::ref || into[edge] != 0;
    }
    const Bits is_behind = reachable(graph.ignoring(is_no_plain_pointer), members_of(is_runtimes));

    const Bits is_owned = heap.reached_without_declared_borrows();
    const auto is_jvms = [&](Node node) {
        return heap.is_root(node) ? heap.root(node).kind == Root::Kind::jvm
                                  : heap.snapshot().is_allocated_by_described_jvm(node);
    };

    for (Node node = 0; node < heap.node_count(); node++) {
        const bool is_piece = heap.is_block(node) && node >= heap.snapshot().heap_block_count;
        graph.for_edges_from(node, [&](Edge edge, Node target) {
            const Label label = heap.typing().label(edge);
            if (label.is_declared() && heap.is_live(node) && !is_owned[node] && is_owned[target])
                demote(edge);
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
