#include "questions/history/net_growth.h"

namespace mi {
namespace {

struct ByAge {
    double old = 0, young = 0;
};

uint64_t longest_distance(const History& history) {
    return std::max<uint64_t>(192 << 10, history.peak / 2048);
}

// Each sample that is gone adds to the error, and so does one that could have been. A block that is larger
// than the distance between samples stands only for itself.
NetGrowth growth_by_samples(const format::SampledRecord& stack, double young, const History& history) {
    const uint64_t mean = stack.gone_samples != 0 ? stack.gone_bytes / stack.gone_samples
                                                  : stack.all.bytes / std::max<uint64_t>(stack.samples, 1);
    const auto weight = static_cast<double>(std::min(mean, longest_distance(history)));
    return {young, young - static_cast<double>(stack.gone_bytes),
            weight * weight * static_cast<double>(stack.gone_samples + 1)};
}

std::vector<NetGrowth> growth_of_stacks(const History& history, const std::vector<ByAge>& stacks) {
    // A stack may have been too small for a sample. If its samples went to a shortened one, any part may be
    // net.
    const bool has_all = history.stacks.size() < format::most_whole_sampled_stacks;
    const double most_without_sample = has_all ? 8 * static_cast<double>(longest_distance(history)) : 0;
    std::vector<NetGrowth> growth;
    growth.reserve(stacks.size());
    for (const auto& [old, young] : stacks)
        growth.push_back(young <= most_without_sample ? NetGrowth{young, young, 0}
                                                      : NetGrowth{young, young / 2, young * young / 4});
    for (const format::SampledRecord& each : history.stacks)
        growth[each.stack] = growth_by_samples(each, stacks[each.stack].young, history);
    return growth;
}

}  // namespace

std::vector<NetGrowth> net_growth(const Snapshot& snapshot, size_t rows,
                                  const std::function<uint32_t(Node)>& row_of) {
    const History& history = snapshot.history;
    const auto first_young = static_cast<uint64_t>(std::ranges::lower_bound(history.births, history.midway) -
                                                   history.births.begin());
    std::vector<ByAge> stacks(snapshot.frames.size());
    std::unordered_map<uint64_t, ByAge> parts;  // by row and stack
    uint64_t latest = UINT64_MAX;
    ByAge* part = nullptr;
    for (Node block = 0; block < snapshot.heap_block_count; block++) {
        const uint64_t stack = snapshot.objects.stack[block], key = uint64_t{row_of(block)} << 32 | stack;
        if (std::exchange(latest, key) != key) part = &parts[key];
        const auto age = snapshot.objects.birth[block] >= first_young ? &ByAge::young : &ByAge::old;
        const auto size = static_cast<double>(snapshot.objects.size[block]);
        stacks[stack].*age += size;
        part->*age += size;
    }
    const std::vector<NetGrowth> of_stack = growth_of_stacks(history, stacks);
    std::vector<NetGrowth> growth(rows);
    for (const auto& [key, own] : parts) {
        const uint32_t row = key >> 32, stack = key & UINT32_MAX;
        const NetGrowth& whole = of_stack[stack];
        if (row == none || own.young + own.old == 0) continue;
        // Where holders share a stack that replaces blocks, the change goes to those that keep its old ones.
        const bool goes_by_old = whole.young == 0 || (whole.net < whole.young && stacks[stack].old > 0);
        const double share = goes_by_old ? own.old / stacks[stack].old : own.young / whole.young;
        growth[row].young += own.young;
        growth[row].net += std::min(own.young, whole.net * share);
        growth[row].variance += whole.variance * share * share;
    }
    return growth;
}

}  // namespace mi
