#include "queries/ages.h"

#include <cmath>
#include <numeric>

#include "support/text.h"

namespace mi {
namespace {

// The process's life is divided into this many periods.
constexpr size_t periods = 16;

struct Tally {
    std::array<uint64_t, periods> born{};
    uint64_t replaceable = 0;  // from stacks that also free blocks which have lasted
};

// Stacks that were cut or left out cannot be judged.
Bits stacks_that_replace(const Snapshot& snapshot) {
    const std::vector<format::SampledRecord>& stacks = snapshot.history.stacks;
    Bits replaces(snapshot.frames.size(), stacks.size() >= format::most_whole_sampled_stacks);
    for (const format::SampledRecord& each : stacks) {
        const uint64_t kept_or_brief = std::min(each.all.bytes, each.live.bytes + each.short_lived.bytes);
        replaces[each.stack] = each.all.bytes - kept_or_brief > each.live.bytes / 4;
    }
    return replaces;
}

// The lowest size from `begin` to `end`, which leaves out spikes.
uint64_t floor_between(const History& history, uint64_t begin, uint64_t end) {
    uint64_t lowest = 0;
    for (const History::Moment& moment : history.moments) {
        if (moment.time <= end) lowest = moment.time <= begin ? moment.last : std::min(lowest, moment.last);
    }
    return lowest;
}

// Young blocks are growth only if they have not replaced older ones. Where their stacks free such blocks, the
// heap must have grown by half as much in the second half of its life.
bool is_growth(const Tally& tally, uint64_t held, const History& history) {
    if (tally.replaceable < held / 4) return true;
    const uint64_t period = history.duration / periods, half = history.duration / 2;
    const uint64_t young = std::accumulate(tally.born.begin() + periods / 2, tally.born.end(), uint64_t{0});
    return floor_between(history, history.duration - period, history.duration) >=
           floor_between(history, half - period, half) + young / 2;
}

void add_trend(const Tally& tally, const History& history, HolderAges& row) {
    // A thread's last 32 KiB before a lull may be dated too early, and a tick lasts at least 10 ms.
    constexpr uint64_t smallest = 128 << 10, shortest_life = periods * 20;
    std::vector<uint64_t> sizes(periods);
    std::partial_sum(tally.born.begin(), tally.born.end(), sizes.begin());
    const uint64_t dated = sizes.back(), slight = dated / 50;
    if (dated < std::max(smallest, row.held / 2) || history.duration < shortest_life) return;
    if (dated - sizes[periods * 3 / 4 - 1] <= slight / 4) {
        row.trend = Trend::levelled;
        return;
    }
    if (!is_growth(tally, dated, history)) {
        row.trend = Trend::churn;
        return;
    }
    // Start-up may take up to half of the life, and what it loads is no part of the trend.
    row.trend = Trend::uneven;
    for (size_t first = 0; first < periods / 2 && row.trend != Trend::steady; first++) {
        const std::vector<uint64_t> since(sizes.begin() + static_cast<ptrdiff_t>(first), sizes.end());
        if (trend_of(since, 0) != Trend::steady) continue;
        row.trend = Trend::steady;
        row.rate = 2000 * static_cast<double>(dated - sizes[periods / 2 - 1]) /
                   static_cast<double>(history.duration);
    }
}

}  // namespace

std::optional<Age> age_of(const Snapshot& snapshot, Node object) {
    const History& history = snapshot.history;
    if (object >= snapshot.heap_block_count) return std::nullopt;
    const uint64_t birth = snapshot.objects.birth[object];
    // A block whose trailer was overwritten has lost its stack and its birth.
    if (birth >= history.births.size() || (birth == 0 && snapshot.objects.stack[object] == 0))
        return std::nullopt;
    const uint64_t latest = birth + 1 < history.births.size() ? history.births[birth + 1] : history.duration;
    return Age{history.duration - latest, history.duration - history.births[birth]};
}

std::vector<HolderAges> ages_of_holders(Heap& heap, std::span<const HolderRow> holders) {
    const Snapshot& snapshot = heap.snapshot();
    const History& history = snapshot.history;
    if (history.births.empty()) return {};
    std::vector<uint32_t> row_of(heap.holders().roots.size(), none);
    for (uint32_t row = 0; row < holders.size(); row++) row_of[holders[row].holder] = row;
    // After a lull an epoch is long, but nearly all of its blocks are from its first tick.
    std::vector<uint8_t> period_of;
    period_of.reserve(history.births.size());
    for (const uint64_t time : history.births) period_of.push_back(time * periods / (history.duration + 1));

    const Bits replaces = stacks_that_replace(snapshot);
    const std::vector<uint32_t>& holder_of = heap.holders().of;
    std::vector<Tally> tallies(holders.size());
    for (Node block = 0; block < snapshot.heap_block_count; block++) {
        if (holder_of[block] == none || row_of[holder_of[block]] == none) continue;
        const uint64_t birth = snapshot.objects.birth[block], size = snapshot.objects.size[block];
        if (birth >= period_of.size()) continue;
        Tally& tally = tallies[row_of[holder_of[block]]];
        tally.born[period_of[birth]] += size;
        if (replaces[snapshot.objects.stack[block]]) tally.replaceable += size;
    }

    std::vector<HolderAges> rows;
    for (size_t index = 0; index < holders.size(); index++) {
        HolderAges row{holders[index].name, holders[index].held.size};
        for (size_t period = 0; period < periods; period++)
            row.by_quarter[(periods - 1 - period) * row.by_quarter.size() / periods] +=
                tallies[index].born[period];
        add_trend(tallies[index], history, row);
        rows.push_back(std::move(row));
    }
    return rows;
}

std::string rate_in_words(double bytes_per_second, uint64_t life) {
    constexpr uint64_t minute = 60'000, hour = 60 * minute;
    const auto [unit, seconds] = life < 2 * minute ? std::pair(" a second", 1)
                                 : life < 2 * hour ? std::pair(" a minute", 60)
                                                   : std::pair(" an hour", 3600);
    return human_bytes(std::llround(bytes_per_second * seconds)) + unit;
}

}  // namespace mi
