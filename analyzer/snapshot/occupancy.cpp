#include "snapshot/occupancy.h"

#include <algorithm>

namespace mi {

void Occupancy::sort_numbers() {
    std::ranges::sort(numbers, {},
                      [](const NumberBeside& each) { return std::pair(each.place(), each.value); });
}

std::optional<uint64_t> Occupancy::number_beside(ObjectId block, ObjectId source, uint64_t from,
                                                 int64_t distance) const {
    const NumberBeside wanted(block, source, from, static_cast<int32_t>(distance), 0);
    if (wanted.distance != distance) return std::nullopt;
    const auto after = std::ranges::upper_bound(numbers, wanted.place(), {}, &NumberBeside::place);
    return after != numbers.begin() && after[-1].place() == wanted.place() ? std::optional(after[-1].value)
                                                                           : std::nullopt;
}

const FlatSlots* Occupancy::table_in(ObjectId block) const {
    const auto found = std::ranges::lower_bound(tables, block, {}, &FlatSlots::block);
    return found != tables.end() && found->block == block ? &*found : nullptr;
}

uint64_t Occupancy::used_slots(const FlatSlots& table) const {
    uint64_t used = 0;
    for (uint64_t slot = 0; slot < table.count; slot++) used += is_used(table, slot) ? 1 : 0;
    return used;
}

}  // namespace mi
