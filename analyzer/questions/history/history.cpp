#include "questions/history/history.h"

#include <fmt/core.h>

#include "questions/common/ranking.h"
#include "questions/diff/growth_sentences.h"
#include "questions/top/top.h"
#include "support/text.h"

namespace mi {
namespace {

// With the pieces that were declared in them.
uint64_t size_of_heap_blocks(const Snapshot& snapshot) {
    if (snapshot.hooked.declarations.size() == 0) return snapshot.total_size;
    uint64_t size = 0;
    for (Node block = 0; block < snapshot.heap_block_count; block++) size += snapshot.extent(block);
    return size;
}

// The recorded peak is off by up to 1%, and includes the few blocks of the profiler's own.
bool is_at_peak(const Snapshot& snapshot) {
    const uint64_t peak = snapshot.history.peak;
    return size_of_heap_blocks(snapshot) + std::max<uint64_t>(peak / 50, 32 << 10) >= peak;
}

std::string why_no_history(const Snapshot& snapshot) {
    if (snapshot.history.is_recorded) return "";
    if (snapshot.is_joined()) return "Each process has its own history; ask about one snapshot at a time.";
    return snapshot.is_from_outside() ? "This snapshot has no history, since it was taken without libmi.so."
                                      : "This snapshot has no history, since an older libmi.so took it.";
}

// A size lasts until the next moment.
std::vector<uint64_t> timeline_of(const History& history, const HistoryReview& review) {
    constexpr size_t points = 240;
    const auto point_at = [&](uint64_t time) { return time * points / (history.duration + 1); };
    std::vector<uint64_t> highest(points);
    size_t reached = 0;
    uint64_t size = 0;
    for (const History::Moment& moment : history.moments) {
        while (reached < point_at(moment.time)) highest[++reached] = size;
        highest[reached] = std::min(std::max(highest[reached], moment.highest), review.peak);
        size = std::min(moment.last, review.peak);
    }
    while (reached + 1 < points) highest[++reached] = size;
    highest.back() = std::max(highest.back(), review.size);
    highest[point_at(review.peak_time)] = review.peak;
    return highest;
}

template <class Row>
Row& row_for(SiteId site, Names& names, std::vector<Row>& rows) {
    if (site >= rows.size()) rows.resize(site + 1);
    if (rows[site].site.function.empty()) rows[site].site = names.sites().site(site);
    return rows[site];
}

std::vector<PeakSite> sites_at_peak(const Heap& heap, Names& names, size_t limit) {
    const std::vector<Amount> amounts = amounts_at_peak(heap);
    std::vector<PeakSite> rows, best;
    for (StackId stack = 0; stack < amounts.size(); stack++) {
        if (amounts[stack].size > 0)
            row_for(names.sites().site_of(stack), names, rows).amount += amounts[stack];
    }
    const auto size = [&](uint32_t index) { return rows[index].amount.size; };
    for (const uint32_t index : best_of(rows.size(), limit, size, size)) best.push_back(rows[index]);
    return best;
}

void add_busy_sites(const History& history, Names& names, size_t limit, HistoryReview& review) {
    std::vector<BusySite> rows;
    for (const format::SampledRecord& each : history.stacks) {
        BusySite& row = row_for(names.sites().site_of(each.stack), names, rows);
        row.all += each.all;
        row.short_lived += each.short_lived;
        row.samples += each.samples;
        review.allocated += each.all;
        review.samples += each.samples;
    }
    const auto count = [&](uint32_t index) { return rows[index].all.count; };
    const auto bytes = [&](uint32_t index) { return rows[index].all.bytes; };
    std::vector<uint32_t> chosen = best_of(rows.size(), limit, count, count);
    for (const uint32_t index : best_of(rows.size(), limit, count, bytes)) {
        if (std::ranges::count(chosen, index) == 0) chosen.push_back(index);
    }
    std::ranges::stable_sort(chosen, std::greater(), count);
    for (const uint32_t index : chosen) review.sites.push_back(rows[index]);
}

}  // namespace

std::vector<Amount> amounts_at_peak(const Heap& heap) {
    const Snapshot& snapshot = heap.snapshot();
    std::vector<Amount> amounts(snapshot.frames.size());
    if (is_at_peak(snapshot)) {
        for (Node block = 0; block < snapshot.heap_block_count; block++)
            amounts[snapshot.objects.stack[block]] += {1, snapshot.extent(block)};
    } else {
        for (const format::SampledRecord& each : snapshot.history.stacks)
            amounts[each.stack] += {each.at_peak.count, each.at_peak.bytes};
    }
    return amounts;
}

std::vector<Amount> amounts_ever_allocated(const Snapshot& snapshot) {
    std::vector<Amount> amounts(snapshot.frames.size());
    for (const format::SampledRecord& each : snapshot.history.stacks)
        amounts[each.stack] += {each.all.count, each.all.bytes};
    return amounts;
}

HistoryReview review_history(Heap& heap, Names& names, size_t limit) {
    const Snapshot& snapshot = heap.snapshot();
    const History& history = snapshot.history;
    HistoryReview review;
    review.process = snapshot.process;
    review.missing = why_no_history(snapshot);
    if (!review.missing.empty()) return review;
    review.duration = history.duration;
    review.size = size_of_heap_blocks(snapshot);
    review.peak = std::max(history.peak, review.size);
    review.peak_time = review.size > history.peak + history.peak / 50 ? history.duration : history.peak_time;
    review.is_at_peak = is_at_peak(snapshot);
    review.timeline = timeline_of(history, review);
    review.peak_sites = sites_at_peak(heap, names, limit);
    add_busy_sites(history, names, limit, review);
    review.holders =
        ages_of_holders(heap, top_holders(heap, names, objects_to_rank(heap, std::nullopt), limit, 0).rows);
    if (history.births.empty())
        review.missing_ages = "Ages are unknown, since the process has taken over 12,000 snapshots.";
    return review;
}

std::vector<std::string> sentences_on_history(Heap& heap, const TopHolders& holders) {
    constexpr uint64_t shortest_life = 3000, smallest_spike = 32 << 20;
    const History& history = heap.snapshot().history;
    std::vector<std::string> sentences;
    if (history.duration >= shortest_life) {
        for (const HolderAges& row : ages_of_holders(heap, holders.rows)) {
            if (row.trend == Trend::steady && row.held >= holders.total.size / 10 && sentences.empty())
                sentences.push_back(fmt::format("{} has grown steadily, {}.", row.name,
                                                rate_in_words(row.rate, history.duration)));
        }
        // A buffer that is resized has no ages to tell of it.
        if (const auto rate = sentences.empty() ? steady_rate_of_heap(history) : std::nullopt)
            sentences.push_back(
                fmt::format("The heap has grown steadily, {}.", rate_in_words(*rate, history.duration)));
    }
    if (const uint64_t size = size_of_heap_blocks(heap.snapshot());
        history.peak > size + std::max(size, smallest_spike))
        sentences.push_back(fmt::format("The heap peaked at {}, {} earlier; see `mi history`.",
                                        human_bytes(history.peak),
                                        duration_text(history.duration - history.peak_time)));
    return sentences;
}

}  // namespace mi
