// For each row of the folded dominator tree: which calls allocated most of it, and which made it grow.
#pragma once

#include "heap/names.h"
#include "outputs/page/outline.h"

namespace mi {

// A tree of stacks that share their outer calls. Calls are interned by their text, so stacks that read the
// same are summed, within a snapshot and across several.
class CallTree {
public:
    struct Call {
        uint32_t caller = none;
        uint32_t frame = 0;
    };

    uint32_t call_of(uint32_t caller, const std::string& frame);
    // Gives the number that the same stack has here.
    uint32_t copy(const CallTree& other, uint32_t call);

    const std::vector<Call>& calls() const { return calls_; }
    const std::vector<std::string>& frames() const { return frames_.names(); }

private:
    NameTable frames_;
    std::vector<Call> calls_;
    std::unordered_map<uint64_t, uint32_t> ids_;
};

struct RowStack {
    uint32_t call = 0;    // the innermost
    Amount amount;        // in the row and below it
    int64_t growth = 0;   // since the first snapshot
    bool is_own = false;  // it allocated some of the row's own objects
};

struct RowStacks {
    // The few that are heaviest, and the few that grew most.
    std::vector<std::vector<RowStack>> of_row;
    CallTree calls;  // only those
};

class StackTallies {
public:
    // For the first snapshot, and then for the last. `branch_of` is by node.
    void add_snapshot(const Heap& heap, Names& names, std::span<const Outline::Id> branch_of);

    RowStacks by_row(const Outline::Folded& tree) const;

private:
    using Tally = std::map<std::pair<Outline::Id, uint32_t>, Amount>;  // by branch and call

    CallTree calls_;
    std::vector<Tally> tallies_;
    bool all_have_stacks_ = true;
};

}  // namespace mi
