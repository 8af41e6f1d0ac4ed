#include "outputs/page/outline.h"

#include <utility>

#include "questions/common/ranking.h"
#include "support/text.h"

namespace mi {

Outline::Outline(const std::string& name) {
    branches_.push_back({none, Kind::top, names_.id_of(name), {}, 0});
}

void Outline::begin_snapshot() {
    if (!std::exchange(has_begun_, true)) return;
    std::vector<uint64_t>& sizes = earlier_sizes_.emplace_back();
    for (Branch& branch : branches_) {
        sizes.push_back(std::exchange(branch.own, {}).size);
        branch.mapped = 0;
    }
}

Outline::Id Outline::child(Id parent, Kind kind, const std::string& name, uint64_t identity) {
    const uint32_t name_id = names_.id_of(name);
    const auto [entry, is_new] =
        children_.try_emplace({parent, kind, identity != 0 ? 0 : name_id, identity}, branches_.size());
    if (is_new) branches_.push_back({parent, kind, name_id, {}, 0});
    branches_[entry->second].name = name_id;
    return entry->second;
}

void Outline::add(Id branch, Amount amount, uint64_t mapped) {
    branches_[branch].own += amount;
    branches_[branch].mapped += mapped;
}

uint64_t Outline::own_size(size_t snapshot, Id branch) const {
    if (snapshot == earlier_sizes_.size()) return branches_[branch].own.size;
    return branch < earlier_sizes_[snapshot].size() ? earlier_sizes_[snapshot][branch] : 0;
}

// By branch, the most that it ever held, so that what shrank is shown too.
std::vector<uint64_t> Outline::weights() const {
    std::vector<uint64_t> most(branches_.size());
    for (size_t snapshot = 0; snapshot < snapshot_count(); snapshot++) {
        std::vector<uint64_t> totals(branches_.size());
        for (Id id = branches_.size(); id-- > 0;) {
            totals[id] += own_size(snapshot, id) + branches_[id].mapped;
            most[id] = std::max(most[id], totals[id]);
            if (id != top) totals[branches_[id].parent] += totals[id];
        }
    }
    return most;
}

Outline::Folded Outline::rows_for(const std::vector<Id>& shown) const {
    Folded tree{{}, std::vector<uint32_t>(branches_.size(), none)};
    const auto add_row = [&](uint32_t parent, Kind kind, const std::string& name) {
        tree.rows.push_back({parent, kind, name, {}, {}, 0, std::vector<uint64_t>(snapshot_count())});
        return static_cast<uint32_t>(tree.rows.size() - 1);
    };
    for (const Id id : shown) {
        const Branch& branch = branches_[id];
        tree.row_of[id] =
            add_row(id == top ? none : tree.row_of[branch.parent], branch.kind, names_.names()[branch.name]);
    }
    std::vector<uint32_t> rest_of(shown.size(), none), left_out(shown.size());
    for (Id id = top + 1; id < branches_.size(); id++) {
        if (tree.row_of[id] != none) continue;
        const uint32_t above = tree.row_of[id] = tree.row_of[branches_[id].parent];
        if (tree.rows[above].kind == Kind::rest) continue;
        if (left_out[above]++ == 0) rest_of[above] = add_row(above, Kind::rest, "");
        tree.row_of[id] = rest_of[above];
    }
    for (uint32_t row = 0; row < shown.size(); row++) {
        if (rest_of[row] != none) tree.rows[rest_of[row]].name = with_commas(left_out[row]) + " more";
    }
    return tree;
}

Outline::Folded Outline::folded(size_t limit) const {
    // A parent weighs at least as much as its child and has a lower number, so it is chosen first.
    const std::vector<uint64_t> weight = weights();
    Folded tree =
        rows_for(best_of(branches_.size(), std::max<size_t>(limit, 1), [&](Id id) { return weight[id]; }));
    for (Id id = top; id < branches_.size(); id++) {
        Row& row = tree.rows[tree.row_of[id]];
        row.own += branches_[id].own;
        row.total += branches_[id].own;
        row.mapped += branches_[id].mapped;
        for (size_t snapshot = 0; snapshot < snapshot_count(); snapshot++)
            row.history[snapshot] += own_size(snapshot, id);
    }
    for (size_t index = tree.rows.size() - 1; index > 0; index--) {
        const Row& row = tree.rows[index];
        Row& parent = tree.rows[row.parent];
        parent.total += row.total;
        parent.mapped += row.mapped;
        std::ranges::transform(parent.history, row.history, parent.history.begin(), std::plus());
    }
    return tree;
}

}  // namespace mi
