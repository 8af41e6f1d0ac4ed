#include "heap/unsure_sharing.h"

#include "graph/reachability.h"

namespace mi {
namespace {

// It is untyped, or in an array of unknown length. A destructor that frees the word only in a loop, or under
// a condition, does not prove that it is in use.
bool may_be_old(const Heap& heap, Node source, Edge edge) {
    if (!heap.is_block(source)) return false;
    const Hold hold = heap.typing().label(edge).hold;
    const EdgeRule rule = heap.reasons()[edge].rule;
    if (!heap.snapshot().is_from_outside()) return rule == EdgeRule::may_be_left_over;
    const bool is_in_array = (hold == Hold::pointer || hold == Hold::integer) &&
                             heap.typing().view(source).role == View::Role::array;
    return (hold == Hold::unknown || hold == Hold::leftover || is_in_array) && rule != EdgeRule::released &&
           rule != EdgeRule::stated_owner;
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
    const std::vector<Reasons::Id>& reasons = heap.reasons().of_edge;
    if (heap.typing().labels.empty() ||
        (!heap.snapshot().is_from_outside() &&
         std::ranges::find(reasons, Reasons::plain(EdgeRule::may_be_left_over)) == reasons.end()))
        return 0;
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
    const bool has_old_words = heap.snapshot().is_from_outside() || heap.classified().shared_with_words > 0;
    if (shared.count() == 0) return sharing;
    const Bits behind_callbacks = reached_through_callbacks(heap, dropped);
    if (!has_old_words && behind_callbacks.count() == 0) return sharing;
    // What stays for certain stops the search from `dropped`.
    Bits stays(deep.size());
    std::vector<Node> pending;
    const auto keep_targets_of = [&](Node source) {
        heap.graph().for_edges_from(source, [&](Edge edge, Node target) {
            const Strength strength = heap.reasons().strength(edge);
            if (!shared[target] || strength < Strength::unknown || may_be_old(heap, source, edge)) return;
            if (!deep[source]) sharing.sure_holders[source] = has_old_words;
            const bool may_be_freed = behind_callbacks[target] && strength != Strength::owning &&
                                      !is_for_callback(heap.reasons()[edge]);
            if (may_be_freed || stays[target]) return;
            stays[target] = true;
            pending.push_back(target);
        });
    };
    for (Node source = 0; source < heap.node_count(); source++) {
        if (!deep[source]) keep_targets_of(source);
    }
    while (!pending.empty()) {
        const Node next = pending.back();
        pending.pop_back();
        keep_targets_of(next);
    }
    Bits marked = stays;
    mark_reachable(heap.graph(), members_of(dropped), marked);
    sharing.unsure = marked.without(stays).without(dropped);
    if (!has_old_words) sharing.unsure = sharing.unsure.without(shared.without(behind_callbacks));
    return sharing;
}

}  // namespace mi
