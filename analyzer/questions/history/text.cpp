#include "support/text.h"
#include <fmt/core.h>
#include <cmath>
#include "questions/common/phrases.h"
#include "questions/diff/growth_sentences.h"
#include "questions/history/history.h"

namespace mi {
namespace {

using Kind = Column::Kind;

void write_chart(const HistoryReview& review, Screen& screen) {
    constexpr const char* eighths[] = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    constexpr size_t height = 4, label_width = 11;
    const size_t width =
        std::clamp<size_t>(screen.width(), label_width + 22, label_width + 62) - label_width - 2;
    const double per_eighth = static_cast<double>(std::max<uint64_t>(review.peak, 1)) / (height * 8);
    for (size_t row = height; row-- > 0;) {
        std::string line = fmt::format("{:>{}} |",
                                       row + 1 == height ? human_bytes(review.peak)
                                       : row == 0        ? "0"
                                                         : "",
                                       label_width - 1);
        for (size_t column = 0; column < width; column++) {
            const size_t first = column * review.timeline.size() / width,
                         end = (column + 1) * review.timeline.size() / width;
            const uint64_t size = std::ranges::max(std::span(review.timeline).subspan(first, end - first));
            const auto level =
                std::max<size_t>(std::lround(static_cast<double>(size) / per_eighth), size > 0 ? 1 : 0);
            line += eighths[std::clamp(level, row * 8, row * 8 + 8) - row * 8];
        }
        screen.line(line.substr(0, line.find_last_not_of(' ') + 1));
    }
    screen.line(fmt::format("{:{}} start{:>{}}", "", label_width, duration_text(review.duration), width - 5),
                Tone::faint);
}

// Three digits are more than the samples can tell.
std::string about(uint64_t count) {
    uint64_t unit = 1;
    while (count / unit >= 1000) unit *= 10;
    return "~" + with_commas((count + unit / 2) / unit * unit);
}

void write_peak(const HistoryReview& review, Screen& screen) {
    std::vector<Row> rows;
    rows.reserve(review.peak_sites.size());
    for (const auto& [site, amount] : review.peak_sites) {
        rows.push_back({{(review.is_at_peak ? "" : "~") + human_bytes(amount.size),
                         review.is_at_peak ? with_commas(amount.count) : about(amount.count), site.text()}});
    }
    screen.gap();
    screen.table({{"At the peak"}, {"Objects"}, {"Site", Kind::name}}, rows);
}

void write_busy_sites(const HistoryReview& review, Screen& screen) {
    std::vector<Row> rows;
    rows.reserve(review.sites.size());
    for (const BusySite& row : review.sites) {
        rows.push_back({{about(row.all.count), "~" + human_bytes(row.all.bytes),
                         percent(row.short_lived.count, row.all.count), row.site.text()}});
    }
    screen.gap();
    screen.table({{"Allocations"}, {"Allocated"}, {"Short-lived"}, {"Site", Kind::name}}, rows);
}

void write_ages(const HistoryReview& review, Screen& screen) {
    screen.gap();
    if (!review.missing_ages.empty()) return screen.prose(review.missing_ages);
    std::vector<Row> rows;
    for (const HolderAges& holder : review.holders) {
        Row& row = rows.emplace_back();
        for (const uint64_t bytes : holder.by_quarter) row.cells.push_back(human_bytes(bytes));
        const std::string rate = holder.trend == Trend::steady ? " " + bytes_per_time(holder.rate) : "";
        row.cells.insert(row.cells.end(),
                         {trend_names[static_cast<size_t>(holder.trend)] + rate, holder.name});
    }
    const auto under = [&](uint64_t quarters) {
        return "< " + duration_text(review.duration * quarters / 4);
    };
    screen.table({{"Age " + under(1)},
                  {under(2)},
                  {under(3)},
                  {"Older"},
                  {"Trend", Kind::text},
                  {"Holder", Kind::name}},
                 rows);
}

}  // namespace

void write_text(const HistoryReview& review, const Context& context, Screen& screen) {
    if (!review.missing.empty()) return screen.prose(review.missing);
    screen.line(fmt::format("{}, pid {}, snapshot {}, {} after its start", review.process.program,
                            review.process.pid, review.process.number, duration_text(review.duration)));
    screen.prose(review.is_at_peak ? fmt::format("The heap is at its peak, {}.", human_bytes(review.size))
                                   : fmt::format("The heap peaked at {} after {}, and has {} now.",
                                                 human_bytes(review.peak), duration_text(review.peak_time),
                                                 human_bytes(review.size)),
                 Tone::strong);
    screen.gap();
    write_chart(review, screen);
    write_peak(review, screen);
    write_busy_sites(review, screen);
    write_ages(review, screen);
    screen.gap();
    screen.prose(
        fmt::format("~ marks estimates from {}. Short-lived is the share that was freed within {} ms.",
                    counted(review.samples, "sample"), format::short_life_ms),
        Tone::faint);
    if (review.is_at_peak) suggest("summary", {}, context, screen);
}

}  // namespace mi
