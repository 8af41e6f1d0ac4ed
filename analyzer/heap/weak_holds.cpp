#include "heap/weak_holds.h"

#include <algorithm>
#include <unordered_map>

namespace mi {

void share_weights(std::span<const WeakHold> holds, const DominatorTree& tree,
                   std::vector<uint64_t>& weights) {
    if (holds.empty()) return;
    std::vector<uint32_t> position_of(weights.size()), above;
    for (uint32_t position = 0; position < tree.order.size(); position++)
        position_of[tree.order[position]] = position;
    // A block's weight is read before any descendant changes it, since those come later in preorder.
    for (uint32_t position = 0; position < tree.order.size(); position++) {
        while (!above.empty() && tree.subtree_end[above.back()] <= position) above.pop_back();
        const Node block = tree.order[position];
        uint32_t first = position, last = position;
        for (auto hold = std::ranges::lower_bound(holds, block, {}, &WeakHold::block);
             hold != holds.end() && hold->block == block; ++hold) {
            first = std::min(first, position_of[hold->source]);
            last = std::max(last, position_of[hold->source]);
        }
        if (!above.empty() && (first < position || last >= tree.subtree_end[position])) {
            const auto covers = [&](uint32_t dominator) {
                return dominator <= first && last < tree.subtree_end[dominator];
            };
            const auto too_low = std::ranges::partition_point(above, covers);
            weights[tree.order[above.back()]] -= weights[block];
            if (too_low != above.begin()) weights[tree.order[too_low[-1]]] += weights[block];
        }
        above.push_back(position);
    }
}

void share_holders(std::span<const WeakHold> holds, Holders& holders) {
    if (holds.empty()) return;
    std::unordered_map<NumberSets::Id, uint32_t> holder_of_set;
    for (uint32_t holder = 0; holder < holders.roots.size(); holder++)
        holder_of_set[holders.roots[holder]] = holder;
    // A weak pointer inside such a block belongs to the object in it, so it counts with the strong holders
    // only.
    const std::vector<uint32_t> strong = holders.of;
    for (const auto [block, source] : holds) {
        if (strong[source] == none || strong[block] == none) continue;
        const NumberSets::Id set =
            holders.sets.united(holders.roots[holders.of[block]], holders.roots[strong[source]]);
        const auto [entry, is_new] = holder_of_set.try_emplace(set, holders.roots.size());
        if (is_new) holders.roots.push_back(set);
        holders.of[block] = entry->second;
    }
}

}  // namespace mi
