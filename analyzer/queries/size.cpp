#include "queries/size.h"

#include "graph/reachability.h"
#include "heap/prominence.h"
#include "queries/ranking.h"

namespace mi {
namespace {

// Names the roots that keep the rest of `deep` alive.
void find_other_roots(const Heap& heap, Names& names, const Bits& deep, const Bits& retained, Size& size) {
    constexpr size_t most_named = 4;
    std::vector<Node> shared;
    for (Node node = 0; node < heap.first_root(); node++) {
        if (deep[node] && !retained[node]) shared.push_back(node);
    }
    if (shared.empty()) return;
    Bits leads_there = retained;  // as marks, they stop the search
    mark_reachable(reversed(heap.graph()).view(), shared, leads_there);
    const auto shares = [&](Node node) {
        return heap.is_root(node) && !heap.is_field(node) && leads_there[node] && !retained[node];
    };
    size.other_root_count = std::ranges::count_if(heap.roots(), shares);
    for (const Node root : best_of(heap.node_count(), most_named, shares,
                                   [&](Node node) { return prominence_of(heap, node); })) {
        size.other_roots.push_back(names.root_name(root));
    }
}

// A weak pointer that stays keeps the block that it points at, though not what that block points at.
Bits without_weakly_held(const Heap& heap, const Bits& dropped, const Bits& selection) {
    Bits freed = dropped;
    for (const auto [block, source] : heap.weak_holds()) {
        if (!dropped[source] && !selection[block]) freed[block] = false;
    }
    return freed;
}

}  // namespace

Bits retained_nodes(const Heap& heap, const Bits& selection) {
    return without_weakly_held(heap, retained_by(heap.graph(), heap.entries(), selection), selection);
}

Size size_of(Heap& heap, Names& names, const Bits& selection, std::span<const Node> shared) {
    Size size;
    const std::vector<Node> members = members_of(selection);
    for (const Node node : members) {
        size.shallow += heap.amount(node);
        if (heap.is_root(node)) size.roots++;
        if (heap.is_block(node)) {
            size.allocated += heap.snapshot().allocated_size(node);
            size.used += heap.used_bytes(node);
        }
        if (!heap.is_live(node)) size.leaked += heap.amount(node);
    }

    Bits strongly_deep = reachable(heap.graph(), members);
    mark_reachable(heap.graph(), shared, strongly_deep);
    const Bits dropped = retained_by(heap.graph(), heap.entries(), selection);
    const Bits retained = without_weakly_held(heap, dropped, selection);
    Bits deep = strongly_deep;
    for (const auto [block, source] : heap.weak_holds()) {
        if (strongly_deep[source]) deep[block] = true;
    }
    size.deep = heap.amount(deep);
    size.retained = heap.amount(retained);
    size.mapped_deep = heap.mapped_bytes(deep);
    size.mapped_retained = heap.mapped_bytes(retained);
    find_other_roots(heap, names, deep, dropped, size);
    size.stack_borrows = stack_borrows_into(heap, names, retained);
    return size;
}

}  // namespace mi
