// Which objects the rows of a list or a tree stand for.
#pragma once

#include "heap/heap.h"
#include "outputs/page/outline.h"

namespace mi {

// Rows may overlap, so the objects are partitioned into groups, and each row is a set of groups.
struct RowSets {
    std::vector<uint32_t> group_of;                    // by object; none for one in no group
    std::vector<std::vector<uint32_t>> groups_of_row;  // each group once

    // By node.
    Bits members(const Heap& heap, size_t row) const;
};

// Sets without rows yet, in which each live object has group_of(object).
template <class GroupOf>
RowSets grouped_live_objects(const Heap& heap, GroupOf group_of) {
    RowSets sets{std::vector<uint32_t>(heap.first_root(), none), {}};
    for (Node object = 0; object < heap.first_root(); object++) {
        if (heap.is_live(object)) sets.group_of[object] = group_of(object);
    }
    return sets;
}

// `row_of` is by object. A row of objects stands for its own; any other row includes those below it.
RowSets sets_of_tree(const Outline::Folded& tree, std::vector<uint32_t> row_of);

}  // namespace mi
