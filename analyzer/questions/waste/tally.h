#pragma once

#include "questions/common/owner_paths.h"
#include "questions/waste/waste.h"

namespace mi {

// Sums savings into rows. One row has one kind, name, owner and change.
class WasteTally {
public:
    WasteTally(const Heap& heap, Names& names)
        : names_(names), owners_(heap, names), is_gone_(heap.node_count()) {}

    OwnerPaths& owners() { return owners_; }

    void add(WasteRow::Kind kind, const std::string& name, OwnerPaths::Id owner, std::string_view change,
             uint64_t saving, uint64_t count = 1);
    // Under the block's own name and path.
    void add(WasteRow::Kind kind, Node block, std::string_view change, uint64_t saving, uint64_t count = 1);

    // For the row that was added last: `count` of its blocks are equal to this one.
    void set_example(Node block, uint64_t count) { examples_[last_] = {block, count}; }

    // Marks a block that some row's change would free, so that no further saving is counted in it.
    void mark_gone(Node block) { is_gone_[block] = true; }
    bool is_gone(Node node) const { return is_gone_[node]; }

    // The largest first.
    std::vector<WasteRow> rows(size_t limit) const;
    size_t row_count() const { return totals_.size(); }

private:
    using Key = std::tuple<WasteRow::Kind, uint32_t, OwnerPaths::Id, uint32_t>;

    Names& names_;
    OwnerPaths owners_;
    Bits is_gone_;
    NameTable texts_;
    std::map<Key, Amount> totals_;
    Key last_;
    std::map<Key, std::pair<Node, uint64_t>> examples_;
};

}  // namespace mi
