#include "ownership/resolver.h"

#include "graph/borrows.h"
#include "graph/reachability.h"
#include "inference/shared_pointers.h"
#include "ownership/destructors.h"
#include "ownership/leftovers.h"
#include "ownership/rivals.h"
#include "ownership/stated_strengths.h"
#include "support/parallel.h"

namespace mi {
namespace {

bool is_marked(const Bits& marks, Node node) { return node < marks.size() && marks[node]; }

EdgeRule rule_by_type(Hold hold, bool has_expired, bool is_dead) {
    switch (hold) {
        case Hold::unknown:
            return EdgeRule::untyped_word;
        case Hold::pointer:
            return EdgeRule::raw_pointer;
        case Hold::owner:
            return EdgeRule::sole_owner;
        case Hold::shared:
        case Hold::counts:
            return EdgeRule::sharer;
        case Hold::ref:
        case Hold::value:
            return EdgeRule::declared;
        case Hold::weak:
            return EdgeRule::weak_pointer;
        case Hold::weak_counts:
            return has_expired ? EdgeRule::last_weak_pointer : EdgeRule::weak_pointer;
        case Hold::link:
            return EdgeRule::link;
        case Hold::borrow:
            return EdgeRule::declared_borrow;
        case Hold::within:
            return EdgeRule::place_in_pool;
        case Hold::leftover:
            return EdgeRule::may_be_left_over;
        case Hold::integer:
            return EdgeRule::integer;
        case Hold::bytes:
            return EdgeRule::text_word;
        case Hold::stale:
            break;
    }
    return is_dead ? EdgeRule::unused_slot : EdgeRule::slot_in_doubt;
}

// The blocks that a container or unique pointer owns. A presumed local's claim is left out, so that a
// destructor can still show that it owns the block.
Bits claimed_blocks(const TypedGraph& graph) {
    Bits claimed = graph.typing.has_sole_owner;
    for (const Edge edge : graph.presumed) {
        if (graph.typing.label(edge).hold == Hold::owner) claimed[graph.all().targets[edge]] = false;
    }
    return claimed;
}

// Turns a reference of unknown strength into a borrow if its target has an owner. There are two exceptions,
// since each may be one more shared owner: an untyped word that can be a shared pointer, and a pointer to a
// reference-counted block that is passed to a callback. A free that may not happen also yields to a
// shared_ptr.
void let_owners_prevail(const TypedGraph& graph, const Bits& is_counted, Reasons& reasons) {
    const Graph all = graph.all();
    const Typing& typing = graph.typing;
    Bits is_released(all.size());
    for (Edge edge = 0; edge < typing.labels.size(); edge++) {
        const EdgeRule rule = reasons[edge].rule;
        if (is_release(rule) || rule == EdgeRule::presumed_local || rule == EdgeRule::stated_owner)
            is_released[all.targets[edge]] = true;
    }
    const auto is_owned_elsewhere = [&](Node source, Edge edge, Node target) {
        const EdgeRule rule = reasons[edge].rule;
        if (rule == EdgeRule::guarded_release || rule == EdgeRule::released_from_slot)
            return !may_share(graph.snapshot.references, typing, source, edge);
        return strength_of(rule) == Strength::unknown &&
               (is_marked(typing.has_sole_owner, target) || is_released[target] ||
                (is_marked(typing.has_sharers, target) &&
                 (typing.label(edge).hold != Hold::unknown ||
                  !may_share(graph.snapshot.references, typing, source, edge))));
    };
    const auto weigh_edges_from = [&](Node node) {
        const RootKind kind = graph.kind_of(node);
        all.for_edges_from(node, [&](Edge edge, Node target) {
            if (typing.label(edge).owns()) return;
            const EdgeRule rule = reasons[edge].rule;
            const bool is_unknown = strength_of(rule) == Strength::unknown;
            if (rule == EdgeRule::given_to_callback && kind != RootKind::thread &&
                is_marked(is_counted, target))
                return;
            if (kind != RootKind::variable && kind != RootKind::runtime &&
                (is_unknown || rule == EdgeRule::left_alone)) {
                reasons.of_edge[edge] = Reasons::plain(kind == RootKind::thread   ? EdgeRule::stack_word
                                                       : kind == RootKind::kernel ? EdgeRule::kernels_word
                                                                                  : EdgeRule::profilers_word);
            } else if (is_owned_elsewhere(node, edge, target)) {
                reasons.of_edge[edge] = Reasons::plain(EdgeRule::owned_elsewhere);
            }
        });
    };
    const Node first = typing.labels.empty() ? graph.snapshot.objects.count() : 0;
    run_on_ranges(all.size() - first, [&](Node begin, Node end) {
        for (Node node = first + begin; node < first + end; node++) weigh_edges_from(node);
    });
}

std::vector<Node> roots_other_than(RootKind kind, const TypedGraph& graph, std::span<const Node> roots) {
    std::vector<Node> others;
    std::ranges::copy_if(roots, std::back_inserter(others),
                         [&](Node root) { return graph.kind_of(root) != kind; });
    return others;
}

// If nothing owns an object, or only its own parts do, a field or variable that borrows it takes precedence
// over a word that a stack or the kernel happens to have.
void let_chance_yield_to_fields(const TypedGraph& graph, const Reasons& reasons, const Bits& borrows,
                                std::span<const Node> roots, Bits& ignored) {
    const Graph all = graph.all();
    const auto is_field = [&](Edge edge) {
        const EdgeRule rule = reasons[edge].rule;
        return rule == EdgeRule::left_alone || rule == EdgeRule::unreleased_element ||
               rule == EdgeRule::stated_borrow || rule == EdgeRule::outranked ||
               rule == EdgeRule::back_to_owner ||
               (rule == EdgeRule::owned_elsewhere && graph.typing.label(edge).hold == Hold::pointer);
    };
    Bits is_no_way = ignored;
    bool has_fields = false;
    borrows.without(ignored).for_each(ignored.size(), [&](Edge edge) {
        is_no_way[edge] = !is_field(edge);
        has_fields = has_fields || is_field(edge);
    });
    if (!has_fields) return;
    const Bits is_held = reachable(all.ignoring(is_no_way), roots_other_than(RootKind::thread, graph, roots));
    for (Edge edge = 0; edge < ignored.size(); edge++) {
        const EdgeRule rule = reasons[edge].rule;
        if ((rule == EdgeRule::stack_word || rule == EdgeRule::kernels_word) && is_held[all.targets[edge]])
            ignored[edge] = true;
    }
}

// The nodes of a container whose header has no type are held only by their links. Those are real pointers,
// although they borrow, so a word that its type shows to be old does not count beside them.
void let_leftovers_yield_to_links(const TypedGraph& graph, const Reasons& reasons, const Bits& borrows,
                                  std::span<const Node> roots, Bits& ignored) {
    std::vector<Edge> leftovers;
    Bits is_no_way = ignored;
    borrows.without(ignored).for_each(ignored.size(), [&](Edge edge) {
        is_no_way[edge] = reasons[edge].rule != EdgeRule::link;
        if (graph.typing.label(edge).hold == Hold::leftover) leftovers.push_back(edge);
    });
    if (leftovers.empty()) return;
    const Graph all = graph.all();
    const Bits is_held = reachable(all.ignoring(is_no_way), roots);
    for (const Edge edge : leftovers) ignored[edge] = is_held[all.targets[edge]];
}

// The memory that a runtime allocates to describe itself to the profiler holds a block only if nothing else
// does, which keeps the block from being reported as leaked. It never holds jointly, not even with a
// borrower.
void let_profiler_hold_last(const TypedGraph& graph, std::span<const Node> roots, const Bits& live,
                            Bits& ignored) {
    const std::vector<Node> others = roots_other_than(RootKind::profiler, graph, roots);
    if (others.size() == roots.size()) return;
    const Graph counted = graph.all().ignoring(ignored);
    const Bits is_held = reachable(counted, others);
    live.without(is_held).for_each(counted.size(), [&](Node node) {
        counted.for_edges_from(node, [&](Edge edge, Node target) { ignored[edge] = is_held[target]; });
    });
}

// Ignores the references from leaked blocks to live ones. Among leaked blocks too, a borrow counts only if
// nothing owns its target.
void set_islands_apart(const TypedGraph& graph, const Reasons& reasons, const Bits& borrows, const Bits& live,
                       Bits& ignored) {
    const Graph all = graph.all();
    Bits islands = live;
    islands.flip();
    const std::vector<Node> members = members_of(islands);
    if (members.empty()) return;
    Bits has_owner(all.size());
    for (const Node node : members)
        all.ignoring(borrows).for_edges_from(node, [&](Edge, Node target) { has_owner[target] = true; });
    for (const Node node : members) {
        all.for_edges_from(node, [&](Edge edge, Node target) {
            // A weak pointer does hold the block with the counts.
            const Strength strength = reasons.strength(edge);
            const bool holds = (strength != Strength::dead && strength != Strength::weak) ||
                               graph.typing.label(edge).hold == Hold::weak_counts;
            const bool may_hold = !has_owner[target] && holds;
            ignored[edge] = live[target] || (borrows[edge] && !may_hold);
        });
    }
}

}  // namespace

Reasons find_reasons(const TypedGraph& graph, Types& types, std::span<const Variable> variables,
                     Described* described) {
    const Graph all = graph.all();
    const Typing& typing = graph.typing;
    Reasons reasons;
    reasons.of_edge.resize(all.targets.size(), Reasons::plain(EdgeRule::untyped_word));
    run_on_ranges(typing.labels.size(), [&](Edge begin, Edge end) {
        for (Edge edge = begin; edge < end; edge++) {
            const Hold hold = typing.labels[edge].hold;
            reasons.of_edge[edge] = Reasons::plain(rule_by_type(
                hold, hold == Hold::weak_counts && typing.expired[all.targets[edge]], graph.is_dead(edge)));
        }
    });
    Bits is_counted;
    if (typing.has_sole_owner.size() > 0)
        is_counted =
            weigh_destructors(graph.snapshot, typing, types, variables, claimed_blocks(graph), reasons);
    for (const Edge edge : graph.presumed) {
        const EdgeRule rule = reasons[edge].rule;
        if (rule == EdgeRule::sole_owner || is_release(rule))
            reasons.of_edge[edge] = Reasons::plain(EdgeRule::presumed_local);
    }
    if (described != nullptr)
        apply_stated_strengths(graph.snapshot, typing, types, *described, variables, reasons);
    doubt_leftovers(graph, reasons);
    rank_rival_owners(all, typing, is_counted, reasons);
    let_owners_prevail(graph, is_counted, reasons);
    return reasons;
}

Bits find_doubted(const TypedGraph& graph, const Reasons& reasons, std::span<const Node> roots,
                  const Bits& live) {
    const Bits unsure = reasons.weaker_than(Strength::weak);
    if (unsure.count() == graph.dead.count()) return Bits(live.size());
    return live.without(reachable(graph.all().ignoring(unsure), roots));
}

Bits find_ignored(const TypedGraph& graph, const Reasons& reasons, std::span<const Node> roots,
                  const Bits& live, const Bits& doubted, bool every_edge) {
    const Bits borrows = every_edge ? Bits(reasons.of_edge.size()) : reasons.weaker_than(Strength::unknown);
    Bits ignored = borrows;
    if (!every_edge) {
        // A doubtful reference counts only where no other kind leads.
        Bits never = reasons.weaker_than(Strength::weak);
        Bits(never).for_each(never.size(), [&](Edge edge) {
            if (reasons.strength(edge) == Strength::doubtful && doubted[graph.all().targets[edge]])
                never[edge] = false;
        });
        ignored = needless_borrows(graph.all().ignoring(never), roots, live, borrows);
        let_chance_yield_to_fields(graph, reasons, borrows, roots, ignored);
        let_leftovers_yield_to_links(graph, reasons, borrows, roots, ignored);
        let_profiler_hold_last(graph, roots, live, ignored);
    }
    set_islands_apart(graph, reasons, borrows, live, ignored);
    return ignored;
}

Bits ignored_in_cycles(const Typing& typing, Bits ignored) {
    for (Edge edge = 0; edge < typing.labels.size(); edge++) {
        if (typing.labels[edge].hold >= Hold::weak) ignored[edge] = true;
    }
    return ignored;
}

}  // namespace mi
