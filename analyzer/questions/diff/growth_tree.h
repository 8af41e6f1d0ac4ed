// Where in the folded dominator tree growth sits.
#pragma once

#include "questions/diff/diff.h"

namespace mi {

inline int64_t difference(uint64_t after, uint64_t before) { return static_cast<int64_t>(after - before); }

struct Growth {
    std::vector<Amount> before, after;  // by branch
    // By block of the newest snapshot; none for one that the oldest had too, at the same size.
    std::vector<KindPaths::Id> branch_of_added;
};

class GrowthTree {
public:
    GrowthTree(const CensusTaker& taker, Growth growth);

    std::vector<GrowthBranch> largest_branches(size_t limit) const;
    // The few that matter, largest first.
    std::vector<GrowthSpot> spots(Heap& newest, Names& names) const;

private:
    using Id = KindPaths::Id;
    GrowthBranch describe(Id branch) const;
    Id holder_or_field_above(Id branch) const;
    void add_example(Id branch, Heap& newest, Names& names, GrowthSpot& spot) const;

    const CensusTaker& taker_;
    const KindPaths& branches_;
    Growth growth_;
    std::vector<int64_t> own_, total_;  // bytes gained, by branch
    int64_t gained_ = 0;                // by the branches that grew
};

}  // namespace mi
