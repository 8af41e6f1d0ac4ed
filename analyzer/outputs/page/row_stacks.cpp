#include "outputs/page/row_stacks.h"

#include "questions/common/ranking.h"

namespace mi {
namespace {

using ByCall = std::unordered_map<uint32_t, RowStack>;

uint32_t innermost_call(Sites& sites, StackId stack, CallTree& calls) {
    constexpr size_t most_frames = 24;
    const std::vector<CallFrame> frames = sites.short_stack(stack, most_frames + 1);
    uint32_t call = none;
    for (size_t index = frames.size(); index-- > 0;)
        call = calls.call_of(call, index < most_frames ? frames[index].text() : "…");
    return call;
}

// Adds up to `limit` calls whose weight is above 0, unless they are chosen already.
template <class Weight>
void choose_heaviest(const ByCall& stacks, size_t limit, Weight weight, std::vector<uint32_t>& chosen) {
    std::vector<std::pair<int64_t, uint32_t>> weighed;
    for (const auto& [call, stack] : stacks) {
        if (weight(stack) > 0) weighed.emplace_back(weight(stack), call);
    }
    for (const uint32_t index :
         best_of(weighed.size(), limit, [&](uint32_t each) { return weighed[each]; })) {
        if (std::ranges::count(chosen, weighed[index].second) == 0) chosen.push_back(weighed[index].second);
    }
}

// A block may have no bytes.
uint64_t weight_of(const RowStack& stack) { return stack.amount.count > 0 ? stack.amount.size + 1 : 0; }

}  // namespace

uint32_t CallTree::call_of(uint32_t caller, const std::string& frame) {
    const uint32_t id = frames_.id_of(frame);
    const auto [entry, is_new] = ids_.try_emplace(uint64_t{caller} << 32 | id, calls_.size());
    if (is_new) calls_.push_back({caller, id});
    return entry->second;
}

uint32_t CallTree::copy(const CallTree& other, uint32_t call) {
    if (call == none) return none;
    return call_of(copy(other, other.calls_[call].caller), other.frames()[other.calls_[call].frame]);
}

void StackTallies::add_snapshot(const Heap& heap, Names& names, std::span<const Outline::Id> branch_of) {
    Tally& tally = tallies_.emplace_back();
    if (heap.snapshot().is_from_outside()) {
        all_have_stacks_ = false;
        return;
    }
    std::unordered_map<uint64_t, Amount> by_branch_and_stack;
    for (Node block = 0; block < heap.block_count(); block++) {
        if (branch_of[block] != none)
            by_branch_and_stack[uint64_t{branch_of[block]} << 32 | heap.snapshot().objects.stack[block]] +=
                heap.amount(block);
    }
    std::vector<uint32_t> call_of_stack(heap.snapshot().frames.size(), none);
    for (const auto& [key, amount] : by_branch_and_stack) {
        const auto stack = static_cast<StackId>(key & UINT32_MAX);
        if (call_of_stack[stack] == none) call_of_stack[stack] = innermost_call(names.sites(), stack, calls_);
        tally[{key >> 32, call_of_stack[stack]}] += amount;
    }
}

RowStacks StackTallies::by_row(const Outline::Folded& tree) const {
    constexpr size_t most_stacks = 3;
    std::vector<ByCall> rows(tree.rows.size());
    for (const auto& [key, amount] : tallies_.back()) {
        RowStack& stack = rows[tree.row_of[key.first]][key.second];
        stack.amount += amount;
        stack.growth += all_have_stacks_ ? static_cast<int64_t>(amount.size) : 0;
        stack.is_own = true;
    }
    for (const auto& [key, amount] : tallies_.front())
        rows[tree.row_of[key.first]][key.second].growth -= static_cast<int64_t>(amount.size);

    // Small objects often retain large ones, and their own stack must not get lost among those.
    std::vector<std::vector<uint32_t>> chosen(rows.size());
    for (size_t row = 0; row < rows.size(); row++) choose_heaviest(rows[row], 1, weight_of, chosen[row]);

    RowStacks found{std::vector<std::vector<RowStack>>(rows.size()), {}};
    for (size_t row = rows.size(); row-- > 0;) {
        const ByCall stacks = std::move(rows[row]);
        choose_heaviest(stacks, most_stacks, weight_of, chosen[row]);
        choose_heaviest(stacks, most_stacks, std::mem_fn(&RowStack::growth), chosen[row]);
        for (const uint32_t call : chosen[row])
            found.of_row[row].emplace_back(stacks.at(call)).call = found.calls.copy(calls_, call);
        if (row == 0) break;
        for (const auto& [call, stack] : stacks) {
            RowStack& above = rows[tree.rows[row].parent][call];
            above.amount += stack.amount;
            above.growth += stack.growth;
        }
    }
    return found;
}

}  // namespace mi
