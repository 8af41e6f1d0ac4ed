#include "questions/waste/tally.h"

#include "heap/values/value_text.h"
#include "questions/common/ranking.h"

namespace mi {

void WasteTally::add(WasteRow::Kind kind, const std::string& name, OwnerPaths::Id owner,
                     std::string_view change, uint64_t saving, uint64_t count) {
    if (saving == 0) return;
    last_ = {kind, texts_.id_of(name), owner, texts_.id_of(std::string(change))};
    totals_[last_] += {count, saving};
}

void WasteTally::add(WasteRow::Kind kind, Node block, std::string_view change, uint64_t saving,
                     uint64_t count) {
    if (saving == 0) return;
    const OwnerPaths::Id owner = owners_.id_of_container(block);
    add(kind, names_.name_of(block), owner, change, saving, count);
}

std::vector<WasteRow> WasteTally::rows(size_t limit) const {
    const std::vector<std::pair<Key, Amount>> all(totals_.begin(), totals_.end());
    std::vector<WasteRow> rows;
    for (const uint32_t index :
         best_of(all.size(), limit, [&all](uint32_t each) { return all[each].second.size; })) {
        const auto& [kind, name, owner, change] = all[index].first;
        const Amount total = all[index].second;
        rows.push_back({kind, texts_.names()[name], total.size, total.count, owners_.name(owner),
                        texts_.names()[change]});
        if (const auto example = examples_.find(all[index].first); example != examples_.end()) {
            rows.back().example = brief_text_of_block(*names_.values(), example->second.first);
            rows.back().example_count = example->second.second;
        }
    }
    return rows;
}

}  // namespace mi
