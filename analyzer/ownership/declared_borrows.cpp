// Demotes scanned words that would compete with what a runtime has declared.
//
// A pool's undeclared bytes are mostly released pieces, whose words are stale. Only its links to other pools
// own.
//
// If a runtime has declared a block's owner, a pointer into the middle of that block is not a second owner.
// It is usually a read position, or a number that looks like an address. The same goes for an unaligned
// pointer into what that block leads to, which is usually a small field beside the upper half of an old
// pointer.
//
// A runtime does not clear its internal structures, so words in them do not own what its declared objects
// hold. Likewise, words in other blocks do not own those structures.
//
// An object that only declared borrows lead to, such as the target of a soft reference, takes nothing from
// real owners.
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
    Bits is_pool(graph.size()), has_declared_owner(graph.size()), is_no_plain_pointer(graph.targets.size());
    for (Edge edge = 0; edge < graph.targets.size(); edge++) {
        const Node target = graph.targets[edge];
        const Label label = typed.typing.label(edge);
        if (label.hold == Hold::within) is_pool[target] = true;
        if (label.hold == Hold::ref && snapshot.hooked.declaration(target) == nullptr)
            has_declared_owner[target] = true;
        is_no_plain_pointer[edge] = label.hold >= Hold::ref || into[edge] != 0;
    }
    const Bits is_behind = reachable(graph.ignoring(is_no_plain_pointer), members_of(has_declared_owner));

    const Bits is_owned = reached_without_declared_borrows(graph, typed.typing, roots);
    const auto is_runtimes_own = [&](Node node) {
        return node >= snapshot.objects.count() ? typed.kind_of(node) == RootKind::runtime
                                                : snapshot.is_allocated_by_described_runtime(node);
    };

    for (Node node = 0; node < graph.size(); node++) {
        const bool is_piece = node < snapshot.block_count() && node >= snapshot.heap_block_count;
        graph.for_edges_from(node, [&](Edge edge, Node target) {
            const Label label = typed.typing.label(edge);
            if (label.is_declared() && live[node] && !is_owned[node] && is_owned[target]) demote(edge);
            if (label.hold > Hold::pointer) return;
            const bool is_cursor = has_declared_owner[target]
                                       ? into[edge] != 0
                                       : is_behind[target] && into[edge] % sizeof(void*) != 0;
            const bool is_from_runtime = is_runtimes_own(node) && !is_behind[node],
                       is_to_runtime = is_runtimes_own(target) && !has_declared_owner[target];
            const bool is_left_over =
                is_from_runtime ? is_behind[target] && !is_to_runtime : is_to_runtime && !is_behind[target];
            if (is_cursor || is_left_over || (is_pool[target] ? is_piece : is_pool[node])) demote(edge);
        });
    }
}

}  // namespace mi
