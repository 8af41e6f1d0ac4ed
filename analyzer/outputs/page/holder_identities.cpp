#include "outputs/page/holder_identities.h"

#include <set>

#include "questions/common/ranking.h"

namespace mi {

// A guess, which is 0 unless they share half of their roots.
double HolderIdentities::bytes_in_common(const Large& one, const Large& other) {
    std::vector<uint64_t> both;
    std::ranges::set_intersection(one.roots, other.roots, std::back_inserter(both));
    const double share = static_cast<double>(both.size()) /
                         static_cast<double>(one.roots.size() + other.roots.size() - both.size());
    return share >= 0.5 ? share * share * static_cast<double>(std::min(one.size, other.size)) : 0;
}

std::vector<uint64_t> HolderIdentities::of_next(Heap& heap, Names& names) {
    constexpr size_t most_matched = 32;
    const Holders& holders = heap.holders();
    std::vector<uint64_t> of_root, sizes(holders.roots.size());
    for (const Node root : heap.roots()) of_root.push_back(std::hash<std::string>()(names.root_name(root)));
    std::vector<uint64_t> identities = holders.sets.sums(holders.roots, of_root);
    for (Node block = 0; block < heap.block_count(); block++) {
        if (holders.of[block] != none) sizes[holders.of[block]] += heap.amount(block).size;
    }

    std::vector<Large> large;
    std::vector<std::tuple<double, size_t, size_t>> pairs;
    for (const uint32_t holder :
         best_of(sizes.size(), most_matched, [&](uint32_t each) { return sizes[each]; })) {
        Large& now = large.emplace_back(Large{holder, identities[holder], sizes[holder], {}});
        for (const uint32_t root : holders.sets.members(holders.roots[holder]))
            now.roots.push_back(of_root[root]);
        std::ranges::sort(now.roots);
        for (size_t index = 0; index < earlier_.size(); index++) {
            if (const double bytes = bytes_in_common(now, earlier_[index]); bytes > 0)
                pairs.emplace_back(bytes, large.size() - 1, index);
        }
    }
    std::ranges::sort(pairs, std::greater());
    std::set<uint64_t> taken;
    Bits is_matched(identities.size());
    for (const auto& [bytes, now, before] : pairs) {
        if (is_matched[large[now].holder] || !taken.insert(earlier_[before].identity).second) continue;
        is_matched[large[now].holder] = true;
        identities[large[now].holder] = earlier_[before].identity;
    }
    // A set of roots may be left with a small rest of what it held.
    for (size_t holder = 0; holder < identities.size(); holder++) {
        while (!is_matched[holder] && taken.contains(identities[holder])) identities[holder]++;
    }
    for (Large& each : large) each.identity = identities[each.holder];
    earlier_ = std::move(large);
    return identities;
}

}  // namespace mi
