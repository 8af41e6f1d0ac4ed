#include "heap/unsure_sharing.h"

#include "graph/reachability.h"

namespace mi {
namespace {

// A destructor that frees the word only in a loop, or under a condition, does not prove that it is in use.
bool may_be_old(const Heap& heap, Node source, Edge edge) {
    const Hold hold = heap.typing().label(edge).hold;
    const EdgeRule rule = heap.reasons()[edge].rule;
    return heap.is_block(source) && (hold == Hold::unknown || hold == Hold::leftover) &&
           rule != EdgeRule::released && rule != EdgeRule::stated_owner;
}

bool is_for_callback(const Reason& reason) { return reason.rule == EdgeRule::given_to_callback; }

// The nodes outside `dropped` that its destructors pass to callbacks, and what those lead to.
Bits reached_through_callbacks(const Heap& heap, const Bits& dropped) {
    std::vector<Node> passed;
    for (Node source = 0; source < heap.node_count(); source++) {
        if (!dropped[source]) continue;
        heap.graph().for_edges_from(source, [&](Edge edge, Node target) {
            if (!dropped[target] && is_for_callback(heap.reasons()[edge])) passed.push_back(target);
        });
    }
    Bits marked = dropped;
    mark_reachable(heap.graph(), passed, marked);
    return marked.without(dropped);
}

}  // namespace

uint64_t count_shared_with_words(const Heap& heap) {
    if (!heap.snapshot().is_from_outside() || heap.typing().labels.empty()) return 0;
    Bits has_word(heap.node_count()), has_pointer(heap.node_count());
    for (Node source = 0; source < heap.node_count(); source++) {
        heap.graph().for_edges_from(source, [&](Edge edge, Node target) {
            const Label label = heap.typing().label(edge);
            if (label.owns() || label.hold == Hold::pointer) has_pointer[target] = true;
            if (may_be_old(heap, source, edge)) has_word[target] = true;
        });
    }
    return has_word.count() - has_word.without(has_pointer).count();
}

Sharing weigh_sharing(const Heap& heap, const Bits& deep, const Bits& dropped) {
    const Bits shared = deep.without(dropped);
    Sharing sharing{Bits(deep.size()), Bits(deep.size())};
    const bool has_old_words = heap.snapshot().is_from_outside();
    if (shared.count() == 0) return sharing;
    const Bits behind_callbacks = reached_through_callbacks(heap, dropped);
    if (!has_old_words && behind_callbacks.count() == 0) return sharing;
    std::vector<Node> surely_kept;
    for (Node source = 0; source < heap.node_count(); source++) {
        if (deep[source]) continue;
        heap.graph().for_edges_from(source, [&](Edge edge, Node target) {
            const Strength strength = heap.reasons().strength(edge);
            if (!shared[target] || strength < Strength::unknown ||
                (has_old_words && may_be_old(heap, source, edge)))
                return;
            sharing.sure_holders[source] = has_old_words;
            if (!behind_callbacks[target] || strength == Strength::owning ||
                is_for_callback(heap.reasons()[edge]))
                surely_kept.push_back(target);
        });
    }
    Bits marked = dropped;  // as marks, they stop the search
    mark_reachable(heap.graph(), surely_kept, marked);
    sharing.unsure = (has_old_words ? shared : behind_callbacks).without(marked);
    return sharing;
}

}  // namespace mi
