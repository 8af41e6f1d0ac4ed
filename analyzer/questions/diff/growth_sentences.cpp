#include "questions/diff/growth_sentences.h"

#include <fmt/core.h>

#include <cmath>

#include "questions/diff/growth_tree.h"
#include "questions/summary/suspects.h"
#include "support/text.h"

namespace mi {
namespace {

std::string overall(const Diff& diff) {
    const Compared &first = diff.snapshots.front(), &last = diff.snapshots.back();
    const DiffRow& total = diff.total;
    const std::string time =
        total.rate ? " in " + duration_text(last.process.time_ms - first.process.time_ms) : "";
    if (total.delta == 0) return fmt::format("The heap stayed at {}.", human_bytes(last.heap.size));
    std::string sentence = fmt::format("The heap {} by {}{}, to {}", total.delta > 0 ? "grew" : "shrank",
                                       human_bytes(std::abs(total.delta)), time, human_bytes(last.heap.size));
    if (total.trend == Trend::steady)
        sentence += total.rate ? ", at a steady " + bytes_per_time(*total.rate).substr(1) : ", steadily";
    if (total.trend == Trend::levelled) sentence += ", and has levelled off";
    if (total.trend == Trend::churn) sentence += ", which is little beside what was replaced";
    return sentence + '.';
}

std::string about_spot(const GrowthSpot& spot, bool leaks_certain) {
    const std::string amount = human_bytes(spot.holder_delta);
    std::string sentence = spot.leaked
                               ? fmt::format("{} more {} leaked", amount, leaks_certain ? "is" : "may be")
                               : fmt::format("{} gained {}", spot.holder, amount);
    const char* part = spot.delta >= spot.holder_delta      ? ":"
                       : spot.delta > spot.holder_delta / 2 ? ", mostly"
                                                            : ", partly";
    sentence += fmt::format(
        "{} {}", part,
        spot.count > 0 ? counted_kind(spot.count, spot.kind, spot.are_nodes) : "a larger " + spot.kind);
    if (spot.path_is_expression && spot.path != spot.holder) sentence += " at " + spot.path;
    if (!spot.kind.starts_with("block from ") && !spot.stack.empty())
        sentence += ", from " + spot.stack[0].text();
    return sentence + '.';
}

}  // namespace

std::string signed_bytes(int64_t bytes) {
    return (bytes > 0 ? "+" : bytes < 0 ? "-" : "") + human_bytes(std::abs(bytes));
}

std::string duration_text(uint64_t milliseconds) {
    const double seconds = static_cast<double>(milliseconds) / 1000;
    if (seconds < 1) return fmt::format("{} ms", milliseconds);
    if (seconds < 120) return fmt::format("{:.1f} s", seconds);
    if (seconds < 7200) return fmt::format("{:.1f} min", seconds / 60);
    const double hours = seconds / 3600;
    return hours < 72 ? fmt::format("{:.1f} h", hours) : fmt::format("{:.1f} days", hours / 24);
}

std::string bytes_per_time(double bytes_per_second) {
    constexpr double worth_a_unit = 100;
    const double size = std::abs(bytes_per_second);
    const auto [unit, seconds] = size >= worth_a_unit        ? std::pair("/s", 1)
                                 : size * 60 >= worth_a_unit ? std::pair("/min", 60)
                                                             : std::pair("/h", 3600);
    return signed_bytes(std::llround(bytes_per_second * seconds)) + unit;
}

std::vector<std::string> growth_sentences(const Diff& diff) {
    const Compared &first = diff.snapshots.front(), &last = diff.snapshots.back();
    std::vector<std::string> sentences{overall(diff)};
    if (const auto& loss = diff.largest_loss; loss && diff.total.delta < 0)
        sentences.push_back(fmt::format("{} lost most: {}.", loss->name, human_bytes(-loss->delta)));
    int64_t explained_leak = 0;
    for (const GrowthSpot& spot : diff.spots) {
        sentences.push_back(about_spot(spot, diff.caveats.leaks_certain));
        if (spot.leaked) explained_leak = spot.holder_delta;
    }
    for (const Copies& copies : diff.copies) {
        const std::string place =
            copies.path.empty() ? "" : (copies.amount.count > 1 ? ", such as " : ", at ") + copies.path;
        sentences.push_back(fmt::format("Copy-on-write added {}: writes to shared values copied {}{}.",
                                        human_bytes(copies.amount.size),
                                        counted_kind(copies.amount.count, copies.name, false), place));
    }
    // Losing an object is no growth, so no row shows it.
    if (difference(last.leaked.size, first.leaked.size) > explained_leak) {
        sentences.push_back(fmt::format("{} rose from {} to {}.",
                                        diff.caveats.leaks_certain ? "Leaks" : "Possible leaks",
                                        human_bytes(first.leaked.size), human_bytes(last.leaked.size)));
    }
    const int64_t mapped = difference(last.mapped, first.mapped);
    if (mapped > std::abs(diff.total.delta) / 10 && mapped > static_cast<int64_t>(last.heap.size / 100))
        sentences.push_back(fmt::format("Apart from the heap, mappings grew by {}.", human_bytes(mapped)));
    return sentences;
}

}  // namespace mi
