#include "questions/diff/growth_tree.h"

#include "questions/common/holding_path.h"
#include "questions/common/ranking.h"

namespace mi {

GrowthTree::GrowthTree(const CensusTaker& taker, Growth growth)
    : taker_(taker),
      branches_(taker.branches()),
      growth_(std::move(growth)),
      own_(branches_.size()),
      total_(branches_.size()) {
    growth_.before.resize(branches_.size());
    growth_.after.resize(branches_.size());
    for (size_t id = branches_.size(); id-- > 0;) {
        own_[id] = difference(growth_.after[id].size, growth_.before[id].size);
        total_[id] += own_[id];
        gained_ += std::max<int64_t>(own_[id], 0);
        if (branches_[id].depth > 0) total_[branches_[id].parent] += total_[id];
    }
}

GrowthBranch GrowthTree::describe(Id branch) const {
    return {branches_[branch].depth,
            taker_.name_of(branch),
            total_[branch],
            own_[branch],
            difference(growth_.after[branch].count, growth_.before[branch].count),
            taker_.via(branch)};
}

std::vector<GrowthBranch> GrowthTree::largest_branches(size_t limit) const {
    // A branch ranks no higher than its parent, which also has the lower number. So the best form a tree.
    std::vector<int64_t> rank = total_;
    for (Id id = 0; id < rank.size(); id++) {
        if (branches_[id].depth > 0) rank[id] = std::min(rank[id], rank[branches_[id].parent]);
    }
    const auto matters = [&](Id id) { return rank[id] > gained_ / 100; };
    std::map<Id, std::vector<Id>> children;
    for (const Id id : best_of(rank.size(), limit, matters, [&](Id branch) { return rank[branch]; }))
        children[branches_[id].parent].push_back(id);

    std::vector<GrowthBranch> rows;
    std::vector<Id> pending(children[none].rbegin(), children[none].rend());
    while (!pending.empty()) {
        const Id id = pending.back();
        pending.pop_back();
        rows.push_back(describe(id));
        pending.insert(pending.end(), children[id].rbegin(), children[id].rend());
    }
    return rows;
}

KindPaths::Id GrowthTree::holder_or_field_above(Id branch) const {
    while (branches_[branch].depth > 0 && !taker_.is_field(branch)) branch = branches_[branch].parent;
    return branch;
}

// The example comes from the stack that added most to the branch.
void GrowthTree::add_example(Id branch, Heap& newest, Names& names, GrowthSpot& spot) const {
    constexpr size_t most_frames = 32;
    const Objects& objects = newest.snapshot().objects;
    const auto is_added = [&](Node node) {
        return newest.is_block(node) && growth_.branch_of_added[node] == branch;
    };
    std::vector<uint64_t> by_stack(newest.snapshot().frames.size());
    for (Node node = 0; node < newest.block_count(); node++) {
        if (is_added(node)) by_stack[objects.stack[node]] += objects.size[node];
    }
    const StackId stack = std::ranges::max_element(by_stack) - by_stack.begin();
    const auto is_example = [&](Node node) { return is_added(node) && objects.stack[node] == stack; };
    if (stack != 0) spot.stack = names.sites().short_stack(stack, most_frames);

    Node example = 0;
    while (example + 1 < newest.block_count() && !is_example(example)) example++;
    spot.leaked = !newest.is_live(example);
    if (const HoldingPath path = spot.leaked ? HoldingPath{} : holding_path(newest, names, is_example);
        path.end != none) {
        example = path.end;
        spot.path = path.text;
        spot.path_is_expression = path.is_expression;
    }
    spot.are_nodes = newest.typing().view(example).role == View::Role::node;
    spot.address = objects.address[example];
}

std::vector<GrowthSpot> GrowthTree::spots(Heap& newest, Names& names) const {
    constexpr size_t most_spots = 3;
    std::vector<Id> largest_below(branches_.size(), none);
    // A field's growth is left out of its holder's, so that no byte is in two spots.
    std::vector<int64_t> gain(branches_.size());
    for (Id id = 0; id < branches_.size(); id++) {
        const Id top = holder_or_field_above(id);
        gain[top] += own_[id];
        Id& largest = largest_below[top];
        if (own_[id] > (largest == none ? 0 : own_[largest])) largest = id;
    }
    const auto matters = [&](Id id) { return largest_below[id] != none && gain[id] > gained_ / 50; };
    std::vector<GrowthSpot> spots;
    for (const Id top : best_of(branches_.size(), most_spots, matters, [&](Id id) { return gain[id]; })) {
        const GrowthBranch branch = describe(largest_below[top]);
        GrowthSpot& spot = spots.emplace_back();
        spot.holder = taker_.name_of(top);
        spot.holder_delta = gain[top];
        spot.kind = branch.name;
        spot.delta = branch.own_delta;
        spot.count = branch.own_count;
        add_example(largest_below[top], newest, names, spot);
    }
    return spots;
}

}  // namespace mi
