#include "questions/common/composition.h"

#include "questions/common/ranking.h"

namespace mi {

std::vector<std::vector<Part>> composition_of(const Heap& heap, Names& names,
                                              std::span<const uint32_t> groups,
                                              const std::function<uint32_t(Node)>& group_of) {
    if (groups.empty()) return {};
    std::vector<uint32_t> position_of(*std::ranges::max_element(groups) + size_t{1}, none);
    for (uint32_t position = 0; position < groups.size(); position++)
        position_of[groups[position]] = position;

    std::vector<std::map<KindId, Amount>> tallies(groups.size());
    for (Node block = 0; block < heap.block_count(); block++) {
        const uint32_t group = group_of(block);
        if (group >= position_of.size() || position_of[group] == none) continue;
        tallies[position_of[group]][names.kind_of(block)] += heap.amount(block);
    }

    std::vector<std::vector<Part>> contents;
    for (const auto& tally : tallies) {
        const std::vector<std::pair<KindId, Amount>> kinds(tally.begin(), tally.end());
        std::vector<Part>& parts = contents.emplace_back();
        for (const uint32_t i :
             best_of(kinds.size(), kinds.size(), [&](uint32_t k) { return kinds[k].second.size; })) {
            parts.push_back({names.kind_name(kinds[i].first), kinds[i].second});
        }
    }
    return contents;
}

std::vector<uint32_t> number_by_kinds(const Heap& heap, Names& names, size_t groups,
                                      const std::function<uint32_t(Node)>& group_of) {
    std::vector<std::pair<uint32_t, KindId>> members;
    for (Node object = 0; object < heap.first_root(); object++) {
        if (const uint32_t group = group_of(object); group != none)
            members.emplace_back(group, names.kind_of(object));
    }
    NumberSets sets(names.kind_names().size());
    std::vector<NumberSets::Id> kinds(groups, NumberSets::empty);
    for (const auto& [group, kind] : members) kinds[group] = sets.united(kinds[group], sets.single(kind));
    return kinds;
}

}  // namespace mi
