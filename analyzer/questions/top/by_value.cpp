#include "questions/top/by_value.h"

#include "heap/values/expressions.h"
#include "heap/values/value_text.h"
#include "questions/common/ranking.h"
#include "support/error.h"

namespace mi {

Top top_by_value(Heap& heap, Names& names, const Bits& objects, const std::string& field, size_t limit) {
    // Longer values are told apart only by their start.
    constexpr size_t longest_value = 4096;
    Values& values = names.required_values("--field");
    NameTable texts;
    std::vector<TopRow> rows;
    std::vector<uint32_t> row_of(heap.node_count(), none);
    objects.for_each(heap.block_count(), [&](Node block) {
        const auto item = values.item_in(block);
        const std::vector<Item> found = item ? find_within(values, *item, field) : std::vector<Item>();
        if (found.size() != 1) return;
        std::string text = brief_text(values, found[0].value, longest_value);
        if (text.ends_with("\"…")) text = "starts with " + text;
        const uint32_t row = row_of[block] = texts.id_of(text);
        if (row == rows.size()) rows.emplace_back().name = texts.names()[row];
        rows[row].shallow += heap.amount(block);
    });
    if (rows.empty())
        throw Error("none of these objects has a field {}; `mi show` lists an object's fields", field);
    const std::vector<uint64_t>& retained = heap.retained_sizes();
    heap.dominators().for_outermost(
        rows.size(), [&](Node node) { return row_of[node]; },
        [&](Node node, uint32_t row) { rows[row].retained += retained[node]; });
    Top result{Grouping::value, {}, rows.size()};
    for (const uint32_t row : best_of(rows.size(), limit, [&](uint32_t each) { return rows[each].retained; }))
        result.rows.push_back(rows[row]);
    return result;
}

}  // namespace mi
