#include "questions/history/ages.h"

#include <cmath>
#include <numeric>

#include "questions/history/net_growth.h"
#include "support/text.h"

namespace mi {
namespace {

// The process's life is divided into this many periods.
constexpr size_t periods = 16;

using BornByPeriod = std::array<uint64_t, periods>;

// The lowest size from `begin` to `end`, which leaves out spikes.
uint64_t floor_between(const History& history, uint64_t begin, uint64_t end) {
    uint64_t lowest = 0;
    for (const History::Moment& moment : history.moments) {
        if (moment.time <= end) lowest = moment.time <= begin ? moment.last : std::min(lowest, moment.last);
    }
    return lowest;
}

enum class Change : uint8_t { grows, replaces, unsure };

// Where the samples are too few to tell, a heap that has not grown to match still does.
Change judge(const NetGrowth& growth, const History& history) {
    const double error = std::sqrt(growth.variance);
    if (growth.net >= std::max(growth.young / 4, 3 * error)) return Change::grows;
    const uint64_t period = history.duration / periods;
    const uint64_t before =
        floor_between(history, history.midway - std::min(period, history.midway), history.midway);
    const uint64_t now = floor_between(history, history.duration - period, history.duration);
    const bool has_heap_grown = static_cast<double>(now) >= static_cast<double>(before) + growth.young / 2;
    return growth.net + 2 * error < growth.young / 2 || !has_heap_grown ? Change::replaces : Change::unsure;
}

void add_trend(const BornByPeriod& born, const NetGrowth& growth, const History& history, HolderAges& row) {
    // A thread's last 32 KiB before a lull may be dated too early, and a tick lasts at least 10 ms.
    constexpr uint64_t smallest = 128 << 10, shortest_life = periods * 20;
    std::vector<uint64_t> sizes(periods);
    std::partial_sum(born.begin(), born.end(), sizes.begin());
    const uint64_t dated = sizes.back(), slight = dated / 50;
    if (dated < std::max(smallest, row.held / 2) || history.duration < shortest_life) return;
    if (dated - sizes[periods * 3 / 4 - 1] <= slight / 4) {
        row.trend = Trend::levelled;
        return;
    }
    if (const Change change = judge(growth, history); change != Change::grows) {
        if (change == Change::replaces) row.trend = Trend::churn;
        return;
    }
    // Start-up may take up to half of the life, and what it loads is no part of the trend.
    row.trend = Trend::uneven;
    for (size_t first = 0; first < periods / 2 && row.trend != Trend::steady; first++) {
        const std::vector<uint64_t> since(sizes.begin() + static_cast<ptrdiff_t>(first), sizes.end());
        if (trend_of(since, 0) != Trend::steady) continue;
        row.trend = Trend::steady;
        row.rate =
            1000 * growth.net / static_cast<double>(std::max<uint64_t>(history.duration - history.midway, 1));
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

    const std::vector<uint32_t>& holder_of = heap.holders().of;
    const auto row_of_block = [&](Node block) {
        return holder_of[block] != none ? row_of[holder_of[block]] : none;
    };
    const std::vector<NetGrowth> growth = net_growth(snapshot, holders.size(), row_of_block);
    std::vector<BornByPeriod> born(holders.size());
    for (Node block = 0; block < snapshot.heap_block_count; block++) {
        const uint64_t birth = snapshot.objects.birth[block];
        if (const uint32_t row = row_of_block(block); row != none && birth < period_of.size())
            born[row][period_of[birth]] += snapshot.objects.size[block];
    }

    std::vector<HolderAges> rows;
    for (size_t index = 0; index < holders.size(); index++) {
        HolderAges row{holders[index].name, holders[index].held.size};
        for (size_t period = 0; period < periods; period++)
            row.by_quarter[(periods - 1 - period) * row.by_quarter.size() / periods] += born[index][period];
        add_trend(born[index], growth[index], history, row);
        rows.push_back(std::move(row));
    }
    return rows;
}

std::optional<double> steady_rate_of_heap(const History& history) {
    const uint64_t period = history.duration / periods;
    std::vector<uint64_t> sizes;
    for (size_t index = periods / 4; index <= periods; index++)
        sizes.push_back(floor_between(history, (index - 1) * period, index * period));
    const uint64_t halfway = sizes[periods / 4], least = std::max<uint64_t>(sizes.back() / 10, 1 << 20);
    if (sizes.back() < halfway + least || trend_of(sizes, 0) != Trend::steady) return std::nullopt;
    return 2000 * static_cast<double>(sizes.back() - halfway) / static_cast<double>(history.duration);
}

std::string rate_in_words(double bytes_per_second, uint64_t life) {
    constexpr uint64_t minute = 60'000, hour = 60 * minute;
    const auto [unit, seconds] = life < 2 * minute ? std::pair(" a second", 1)
                                 : life < 2 * hour ? std::pair(" a minute", 60)
                                                   : std::pair(" an hour", 3600);
    return human_bytes(std::llround(bytes_per_second * seconds)) + unit;
}

}  // namespace mi
