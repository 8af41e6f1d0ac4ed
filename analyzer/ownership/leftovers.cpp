#include "ownership/leftovers.h"

#include "inference/shared_pointers.h"

namespace mi {
namespace {

// The blocks that have a base pointer to them which does not itself look like a leftover.
Bits pointed_at_start(const TypedGraph& graph, const Reasons& reasons) {
    const Graph all = graph.all();
    Bits found(all.size());
    for (Node node = 0; node < all.size(); node++) {
        if (graph.kind_of(node) != RootKind::variable || graph.typing.view(node).is_text()) continue;
        all.for_edges_from(node, [&](Edge edge, Node target) {
            if (graph.snapshot.references.into[edge] == 0 && reasons.strength(edge) >= Strength::unknown)
                found[target] = true;
        });
    }
    return found;
}

// A typed raw pointer that no destructor frees may still be the owner, and an untyped word an old copy of it.
// A control block's pointer to its object is no such rival.
Bits held_by_typed_borrow(const TypedGraph& graph, const Reasons& reasons) {
    const Graph all = graph.all();
    Bits found(all.size());
    for (Node node = 0; node < all.size(); node++) {
        all.for_edges_from(node, [&](Edge edge, Node target) {
            const EdgeRule rule = reasons[edge].rule;
            if ((rule == EdgeRule::unreleased_element || rule == EdgeRule::left_alone) &&
                graph.typing.view(node).role != View::Role::support)
                found[target] = true;
        });
    }
    return found;
}

bool has_only_small_values(const View& view) {
    return view.is_text() || (view.role == View::Role::buffer && view.stride != 0 && view.stride < word_size);
}

// An interior pointer that no field accounts for. A pointer without a path is one that should have been a
// container's or a smart pointer's, but whose target does not fit.
bool is_unexplained_interior(const TypedGraph& graph, Edge edge) {
    const Label label = graph.typing.label(edge);
    return (label.hold == Hold::unknown || (label.hold == Hold::pointer && label.path == 0)) &&
           graph.snapshot.references.into[edge] >= word_size;
}

}  // namespace

// Two patterns give a leftover away. glibc's free lists point at chunk headers, and a header overlaps the
// last word of the block before it. Other leftovers point where some block once began, or have had their low
// bytes overwritten by the end of a string, so they are mostly interior pointers.
void doubt_leftovers(const TypedGraph& graph, Reasons& reasons) {
    const LinkedSnapshot& snapshot = graph.snapshot;
    // In a typed block, such a word lies in a union or in raw storage.
    const auto may_be_copied = [&](Edge edge) {
        return is_unexplained_interior(graph, edge) && graph.typing.label(edge).named != 0;
    };
    bool has_any = snapshot.is_from_outside();
    const Edge end =
        std::min<Edge>(graph.typing.labels.size(), snapshot.references.first[snapshot.block_count()]);
    for (Edge edge = 0; !has_any && edge < end; edge++) has_any = may_be_copied(edge);
    if (!has_any) return;
    const Graph all = graph.all();
    const Bits has_start_pointer = pointed_at_start(graph, reasons),
               has_typed_borrow = held_by_typed_borrow(graph, reasons);
    for (Node block = 0; block < snapshot.block_count(); block++) {
        Node previous = none;
        all.for_edges_from(block, [&](Edge edge, Node target) {
            // Two references in a row to one block are probably a buffer's begin and end, not a free-list
            // link.
            const bool repeats_target = std::exchange(previous, target) == target;
            // A deleter that is passed a whole buffer of bytes says nothing about the words in it.
            const bool is_in_text = has_only_small_values(graph.typing.view(block));
            const EdgeRule rule = reasons[edge].rule;
            const bool is_bare =
                rule == EdgeRule::untyped_word || (is_in_text && rule == EdgeRule::given_to_callback) ||
                (rule == EdgeRule::may_be_released && (is_in_text || is_unexplained_interior(graph, edge)));
            if (!is_bare || target >= snapshot.block_count() ||
                !(snapshot.is_from_outside() || may_be_copied(edge)))
                return;
            const uint64_t into = snapshot.references.into[edge];
            const bool has_rival = has_typed_borrow[target] || (into != 0 && has_start_pointer[target]);
            if (snapshot.is_from_outside() && into + word_size == snapshot.objects.size[target] &&
                !repeats_target) {
                reasons.of_edge[edge] = Reasons::plain(EdgeRule::old_free_link);
            } else if (is_in_text || (has_rival && !is_part_of_shared_pointer(snapshot.references,
                                                                              graph.typing, block, edge))) {
                reasons.of_edge[edge] = Reasons::plain(EdgeRule::may_be_left_over);
            }
        });
    }
}

}  // namespace mi
