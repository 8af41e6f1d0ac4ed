// Heap::analyse: finds the roots and the types, and from those which references count and what is live.
#include "heap/heap.h"

#include "graph/borrows.h"
#include "graph/components.h"
#include "graph/reachability.h"
#include "heap/declared_borrows.h"
#include "heap/prominence.h"
#include "heap/rewiring.h"
#include "heap/variables.h"
#include "inference/propagation.h"
#include "support/messages.h"

namespace mi {

void Heap::analyse() {
    classified_.roots = gather_roots(snapshot_, symbolizer_);
    apply_types();
    apply_hooks();
    for (Node node = first_root(); node < node_count(); node++) {
        if (!is_field(node)) classified_.entries.push_back(node);
    }
    show_progress("Following references");
    classified_.live = reachable(all_references(), classified_.entries);
    add_unreached_mappings_as_roots();
    std::ranges::stable_sort(classified_.entries, std::greater(),
                             [this](Node root) { return prominence_of(*this, root); });
    classified_.root_count = classified_.entries.size();
    const Bits borrows = every_edge_ ? Bits(all_references().targets.size()) : find_borrows();
    classified_.ignored =
        every_edge_ ? borrows : needless_borrows(all_references(), roots(), classified_.live, borrows);
    if (!every_edge_) let_profiler_hold_last();
    set_islands_apart(borrows);
    find_weak_holds();
}

void Heap::apply_types() {
    Slots slots(types(), classified_.typing.paths);
    bool has_types = false;
    for (ModuleId module = 0; module < snapshot_.modules.size(); module++)
        has_types = has_types || types().has_debug_info(module);
    if (!has_types) return;
    find_types(snapshot_, types(), slots, find_variables(snapshot_, classified_.roots, types()),
               classified_.typing);
    classified_.type_requests = types().requests();
    rewire(snapshot_, classified_.roots, classified_.typing);
}

void Heap::apply_hooks() {
    if (has_declarations()) name_declared_objects(snapshot_, classified_.typing);
    if (has_declarations() || snapshot_.hooked.edge_count() > 0)
        classified_.edges_apart = add_declared_edges(snapshot_, classified_.roots, classified_.typing);
}

// A mapping that another such mapping reaches is no root. Mappings are numbered after blocks, so the entry
// point of a cycle is one of them.
void Heap::add_unreached_mappings_as_roots() {
    std::vector<Node> unreached;
    for (Node node = block_count_; node < first_root(); node++) {
        if (!classified_.live[node]) unreached.push_back(node);
    }
    if (unreached.empty()) return;
    const Bits live_before = classified_.live;
    mark_reachable(all_references(), unreached, classified_.live);
    for (const Node mapping : entry_points(all_references(), classified_.live.without(live_before))) {
        classified_.entries.push_back(node_count());
        classified_.live.push_back(true);
        classified_.roots.list.push_back({Root::Kind::mapping, mapping});
        snapshot_.references.begin_source();
        snapshot_.references.add(0, mapping, 0);
    }
}

Bits Heap::find_borrows() const {
    Bits borrows(all_references().targets.size());
    const auto is_marked = [](const Bits& marks, Node node) { return node < marks.size() && marks[node]; };
    for (Node node = classified_.typing.labels.empty() ? first_root() : 0; node < node_count(); node++) {
        const bool only_borrows = is_root(node) && (root(node).kind == Root::Kind::thread ||
                                                    root(node).kind == Root::Kind::overhead);
        all_references().for_edges_from(node, [&](Edge edge, Node target) {
            const Label label = classified_.typing.label(edge);
            if (label.hold != Hold::unknown && label.hold != Hold::pointer) {
                borrows[edge] =
                    !label.owns() && !(label.hold == Hold::weak_counts && classified_.typing.expired[target]);
                return;
            }
            // A word of unknown type may be one more shared_ptr.
            borrows[edge] =
                only_borrows || is_marked(classified_.typing.has_sole_owner, target) ||
                (label.hold == Hold::pointer && is_marked(classified_.typing.has_sharers, target));
        });
    }
    if (has_declarations()) add_borrows_near_declared(*this, borrows);
    return borrows;
}

// What a runtime allocates to describe itself only keeps blocks from being called leaked. It shares nothing,
// not even with another borrower.
void Heap::let_profiler_hold_last() {
    std::vector<Node> others(roots().begin(), roots().end());
    if (std::erase_if(others, [this](Node node) { return root(node).kind == Root::Kind::overhead; }) == 0)
        return;
    const Bits is_held = reachable(graph(), others);
    classified_.live.without(is_held).for_each(node_count(), [&](Node node) {
        graph().for_edges_from(node,
                               [&](Edge edge, Node target) { classified_.ignored[edge] = is_held[target]; });
    });
}

// Within an island too, a borrow counts only where nothing owns.
void Heap::set_islands_apart(const Bits& borrows) {
    const Bits islands = leaked();
    const std::vector<Node> members = members_of(islands);
    if (members.empty()) return;
    Bits has_owner(node_count());
    for (const Node node : members) {
        all_references().ignoring(borrows).for_edges_from(
            node, [&](Edge, Node target) { has_owner[target] = true; });
    }
    for (const Node node : members) {
        all_references().for_edges_from(node, [&](Edge edge, Node target) {
            const Hold hold = classified_.typing.label(edge).hold;
            const bool may_hold = !has_owner[target] && hold != Hold::weak && hold != Hold::stale;
            classified_.ignored[edge] = classified_.live[target] || (borrows[edge] && !may_hold);
        });
    }
    // In a cycle any member could be the head, but a container's part goes with its owner.
    const Components cycles = strong_components(graph(), islands);
    std::vector<Node> last_object(cycles.count, none);
    for (const Node node : members) {
        if (!classified_.typing.view(node).is_part()) last_object[cycles.of[node]] = node;
    }
    for (const Node head : entry_points(graph(), islands)) {
        classified_.entries.push_back(last_object[cycles.of[head]] != none ? last_object[cycles.of[head]]
                                                                           : head);
    }
}

void Heap::find_weak_holds() {
    const Graph graph = all_references();
    for (Edge edge = 0; edge < typing().labels.size(); edge++) {
        if (typing().labels[edge].hold != Hold::weak_counts || !classified_.ignored[edge]) continue;
        if (const Node source = graph.source_of(edge); is_live(source))
            classified_.weak_holds.push_back({graph.targets[edge], source});
    }
    std::ranges::stable_sort(classified_.weak_holds, {}, &WeakHold::block);
}

}  // namespace mi
