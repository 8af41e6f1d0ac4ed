#include "outputs/page/row_sets.h"

namespace mi {

Bits RowSets::members(const Heap& heap, size_t row) const {
    std::vector<uint8_t> is_wanted;
    for (const uint32_t group : groups_of_row[row]) {
        if (group >= is_wanted.size()) is_wanted.resize(group + 1);
        is_wanted[group] = 1;
    }
    return Bits::where(heap.node_count(), [&](Node node) {
        return node < group_of.size() && group_of[node] < is_wanted.size() && is_wanted[group_of[node]] != 0;
    });
}

RowSets sets_of_tree(const Outline::Folded& tree, std::vector<uint32_t> row_of) {
    RowSets sets{std::move(row_of), std::vector<std::vector<uint32_t>>(tree.rows.size())};
    for (uint32_t row = 0; row < tree.rows.size(); row++) {
        for (uint32_t above = row; above != none; above = tree.rows[above].parent) {
            if (above == row || tree.rows[above].kind != Outline::Kind::objects)
                sets.groups_of_row[above].push_back(row);
        }
    }
    return sets;
}

}  // namespace mi
