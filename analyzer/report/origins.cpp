#include "report/origins.h"

#include "queries/ranking.h"

namespace mi {
namespace {

using Tally = std::unordered_map<uint32_t, Amount>;

// Numbers stacks by what the page shows of them, so that those which look alike add up.
class CallTree {
public:
    explicit CallTree(Sites& sites) : sites_(sites) {}

    uint32_t innermost_call(StackId stack) {
        constexpr size_t most_frames = 24;
        const auto [entry, is_new] = known_.try_emplace(stack, none);
        if (!is_new) return entry->second;
        const std::vector<CallFrame> frames = sites_.short_stack(stack, most_frames + 1);
        for (size_t index = frames.size(); index-- > 0;)
            entry->second = call_of(entry->second, index < most_frames ? frames[index].text() : "…");
        return entry->second;
    }

    // Only the stacks that are copied end up in the page.
    uint32_t copy(uint32_t call, Origins& origins) {
        if (call == none) return none;
        if (const auto copied = copies_.find(call); copied != copies_.end()) return copied->second;
        const uint32_t caller = copy(calls_[call].caller, origins);
        origins.calls.push_back({caller, origins.frames.id_of(frames_.names()[calls_[call].frame])});
        return copies_[call] = origins.calls.size() - 1;
    }

private:
    uint32_t call_of(uint32_t caller, const std::string& text) {
        const uint32_t frame = frames_.id_of(text);
        const auto [entry, is_new] = ids_.try_emplace(uint64_t{caller} << 32 | frame, calls_.size());
        if (is_new) calls_.push_back({caller, frame});
        return entry->second;
    }

    Sites& sites_;
    NameTable frames_;
    std::vector<Call> calls_;
    std::unordered_map<uint64_t, uint32_t> ids_;
    std::unordered_map<StackId, uint32_t> known_;
    std::unordered_map<uint32_t, uint32_t> copies_;
};

std::vector<uint32_t> heaviest(const Tally& tally, size_t limit) {
    const std::vector<std::pair<uint32_t, Amount>> entries(tally.begin(), tally.end());
    std::vector<uint32_t> best = best_of(entries.size(), limit, [&](uint32_t i) {
        return std::pair(entries[i].second.size, entries[i].first);
    });
    for (uint32_t& entry : best) entry = entries[entry].first;
    return best;
}

void add_stacks(const Heap& heap, Names& names, const Outline::Folded& tree,
                std::span<const Outline::Id> branch_of, Origins& origins) {
    constexpr size_t most_stacks = 3;
    CallTree calls(names.sites());
    std::vector<Tally> tallies(tree.rows.size());
    for (Node block = 0; block < heap.block_count(); block++) {
        if (branch_of[block] == none) continue;
        tallies[tree.row_of[branch_of[block]]][calls.innermost_call(heap.snapshot().objects.stack[block])] +=
            heap.amount(block);
    }
    // Small objects often retain large ones, and their own stack must not get lost among those.
    std::vector<std::vector<uint32_t>> own;
    own.reserve(tallies.size());
    for (const Tally& tally : tallies) own.push_back(heaviest(tally, 1));

    for (size_t row = tree.rows.size(); row-- > 0;) {
        const Tally tally = std::move(tallies[row]);
        std::vector<uint32_t> best = heaviest(tally, most_stacks);
        if (!own[row].empty() && std::ranges::count(best, own[row][0]) == 0) best.push_back(own[row][0]);
        for (const uint32_t call : best)
            origins.of_row[row].stacks.push_back({calls.copy(call, origins), tally.at(call)});
        if (row == 0) break;
        for (const auto& [call, amount] : tally) tallies[tree.rows[row].parent][call] += amount;
    }
}

// By row, its object that retains most, or none.
std::vector<Node> choose_examples(Heap& heap, const Outline::Folded& tree,
                                  std::span<const Outline::Id> branch_of) {
    const std::vector<uint64_t>& retained = heap.retained_sizes();
    std::vector<Node> examples(tree.rows.size(), none);
    for (Node object = 0; object < heap.first_root(); object++) {
        if (branch_of[object] == none) continue;
        Node& example = examples[tree.row_of[branch_of[object]]];
        if (example == none || retained[object] > retained[example]) example = object;
    }
    return examples;
}

}  // namespace

Origins find_origins(Heap& heap, Names& names, const Outline::Folded& tree,
                     std::span<const Outline::Id> branch_of) {
    Origins origins;
    origins.of_row.resize(tree.rows.size());
    if (!heap.snapshot().is_from_outside()) add_stacks(heap, names, tree, branch_of, origins);
    auto paths = paths_to(heap, names, choose_examples(heap, tree, branch_of));
    for (size_t row = 0; row < paths.size(); row++) origins.of_row[row].path = std::move(paths[row]);
    return origins;
}

}  // namespace mi
