#include "questions/size/size.h"

#include "graph/reachability.h"
#include "heap/prominence.h"
#include "heap/unsure_sharing.h"
#include "questions/common/heap_index.h"
#include "questions/common/ranking.h"

namespace mi {
namespace {

// The nodes that lead to `ends` without passing through `barrier`.
Bits leading_to(const Heap& heap, const Bits& ends, const Bits& barrier, const HeapIndex* index) {
    if (index != nullptr) return index->graph().leading_to(ends, barrier);
    Bits marked = barrier;  // as marks, they stop the search
    mark_reachable(reversed(heap.graph()).view(), members_of(ends), marked);
    return marked.without(barrier);
}

// By root. Old words let many roots reach a node, but mostly by longer ways than its real holder.
std::vector<uint32_t> count_by_nearest_root(const Heap& heap, const Bits& nodes) {
    std::vector<uint32_t> counts(heap.node_count() - heap.first_root());
    if (nodes.count() == 0) return counts;
    ShortestPaths paths = shortest_paths(heap.graph(), heap.roots());
    std::vector<Node>& root_of = paths.previous;
    for (const Node node : paths.order) {
        root_of[node] = root_of[root_of[node]];
        if (nodes[node]) counts[root_of[node] - heap.first_root()]++;
    }
    return counts;
}

// Names the roots that keep the rest of `deep` alive, first those nearest to most `sure_holders`.
void find_other_roots(const Heap& heap, Names& names, const Bits& deep, const Bits& retained,
                      const Bits& sure_holders, const HeapIndex* index, Size& size) {
    constexpr size_t most_named = 4;
    Bits shared = deep.without(retained);
    for (Node root = heap.first_root(); root < heap.node_count(); root++) shared[root] = false;
    if (shared.count() == 0) return;
    const Bits leads_there = leading_to(heap, shared, retained, index);
    const std::vector<uint32_t> votes = count_by_nearest_root(heap, sure_holders);
    const auto shares = [&](Node node) {
        return heap.is_root(node) && !heap.is_field(node) && leads_there[node];
    };
    size.other_root_count = std::ranges::count_if(heap.roots(), shares);
    for (const Node root : best_of(heap.node_count(), most_named, shares, [&](Node node) {
             return std::pair(votes[node - heap.first_root()], prominence_of(heap, node));
         })) {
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

Size size_of(Heap& heap, Names& names, const Bits& selection, const HeapIndex* index,
             std::span<const Node> shared) {
    Size size = reach_of(heap, names, selection, index, shared);
    for (const Node node : members_of(selection)) {
        size.shallow += heap.amount(node);
        if (heap.is_root(node)) size.roots++;
        if (heap.is_block(node)) {
            size.allocated += heap.snapshot().allocated_size(node);
            size.used += heap.used_bytes(node);
        }
        if (!heap.is_live(node)) size.leaked += heap.amount(node);
    }
    if (size.deep == size.shallow) {
        Bits own = reachable(heap.graph(), members_of(selection));
        own.for_each(own.size(), [&](Node node) {
            heap.all_references().for_edges_from(node, [&](Edge edge, Node target) {
                size.only_borrows =
                    size.only_borrows || (!own[target] && heap.reasons().strength(edge) == Strength::borrow);
            });
        });
    }
    return size;
}

Size reach_of(Heap& heap, Names& names, const Bits& selection, const HeapIndex* index,
              std::span<const Node> shared) {
    Size size;
    const Bits dropped = index != nullptr ? index->retained_by(selection)
                                          : retained_by(heap.graph(), heap.entries(), selection);
    Bits strongly_deep = index != nullptr ? index->reached_from(selection, dropped)
                                          : reachable(heap.graph(), members_of(selection));
    mark_reachable(heap.graph(), shared, strongly_deep);
    const Bits retained = without_weakly_held(heap, dropped, selection);
    Bits deep = strongly_deep;
    for (const auto [block, source] : heap.weak_holds()) {
        if (strongly_deep[source]) deep[block] = true;
    }
    size.deep = heap.amount(deep);
    size.retained = retained == deep ? size.deep : heap.amount(retained);
    const Sharing sharing = weigh_sharing(heap, strongly_deep, dropped);
    size.perhaps_retained = heap.amount(sharing.unsure);
    size.mapped_deep = heap.mapped_bytes(deep);
    size.mapped_retained = heap.mapped_bytes(retained);
    find_other_roots(heap, names, deep, dropped, sharing.sure_holders, index, size);
    size.stack_borrows = stack_borrows_into(heap, names, retained);
    return size;
}

}  // namespace mi
