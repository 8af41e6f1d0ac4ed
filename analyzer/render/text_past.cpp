// `mi history`.
#include <fmt/core.h>

#include <cmath>

#include "queries/growth_sentences.h"
#include "render/phrases.h"
#include "support/text.h"

namespace mi {
namespace {

using Kind = Column::Kind;

void write_chart(const Past& past, Page& page) {
    constexpr const char* eighths[] = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    constexpr size_t height = 4, label_width = 11;
    const size_t width =
        std::clamp<size_t>(page.width(), label_width + 22, label_width + 62) - label_width - 2;
    const double per_eighth = static_cast<double>(std::max<uint64_t>(past.peak, 1)) / (height * 8);
    for (size_t row = height; row-- > 0;) {
        std::string line = fmt::format("{:>{}} |",
                                       row + 1 == height ? human_bytes(past.peak)
                                       : row == 0        ? "0"
                                                         : "",
                                       label_width - 1);
        for (size_t column = 0; column < width; column++) {
            const size_t first = column * past.timeline.size() / width,
                         end = (column + 1) * past.timeline.size() / width;
            const uint64_t size = std::ranges::max(std::span(past.timeline).subspan(first, end - first));
            const auto level =
                std::max<size_t>(std::lround(static_cast<double>(size) / per_eighth), size > 0 ? 1 : 0);
            line += eighths[std::clamp(level, row * 8, row * 8 + 8) - row * 8];
        }
        page.line(line.substr(0, line.find_last_not_of(' ') + 1));
    }
    page.line(fmt::format("{:{}} start{:>{}}", "", label_width, duration_text(past.duration), width - 5),
              Tone::faint);
}

// Three digits are more than the samples can tell.
std::string about(uint64_t count) {
    uint64_t unit = 1;
    while (count / unit >= 1000) unit *= 10;
    return "~" + with_commas((count + unit / 2) / unit * unit);
}

void write_peak(const Past& past, Page& page) {
    std::vector<Row> rows;
    rows.reserve(past.peak_sites.size());
    for (const auto& [site, amount] : past.peak_sites) {
        rows.push_back({{(past.is_at_peak ? "" : "~") + human_bytes(amount.size),
                         past.is_at_peak ? with_commas(amount.count) : about(amount.count), site.text()}});
    }
    page.gap();
    page.table({{"At the peak"}, {"Objects"}, {"Site", Kind::name}}, rows);
}

void write_busy_sites(const Past& past, Page& page) {
    std::vector<Row> rows;
    rows.reserve(past.sites.size());
    for (const BusySite& row : past.sites) {
        rows.push_back({{about(row.all.count), "~" + human_bytes(row.all.bytes),
                         percent(row.short_lived.count, row.all.count), row.site.text()}});
    }
    page.gap();
    page.table({{"Allocations"}, {"Allocated"}, {"Short-lived"}, {"Site", Kind::name}}, rows);
}

void write_ages(const Past& past, Page& page) {
    page.gap();
    if (!past.missing_ages.empty()) return page.prose(past.missing_ages);
    std::vector<Row> rows;
    for (const HolderAges& holder : past.holders) {
        Row& row = rows.emplace_back();
        for (const uint64_t bytes : holder.by_quarter) row.cells.push_back(human_bytes(bytes));
        const std::string rate = holder.trend == Trend::steady ? " " + bytes_per_time(holder.rate) : "";
        row.cells.insert(row.cells.end(),
                         {trend_names[static_cast<size_t>(holder.trend)] + rate, holder.name});
    }
    const auto under = [&](uint64_t quarters) { return "< " + duration_text(past.duration * quarters / 4); };
    page.table({{"Age " + under(1)},
                {under(2)},
                {under(3)},
                {"Older"},
                {"Trend", Kind::text},
                {"Holder", Kind::name}},
               rows);
}

}  // namespace

void write_text(const Past& past, const Context& context, Page& page) {
    if (!past.missing.empty()) return page.prose(past.missing);
    page.line(fmt::format("{}, pid {}, snapshot {}, {} after its start", past.process.program,
                          past.process.pid, past.process.number, duration_text(past.duration)));
    page.prose(past.is_at_peak
                   ? fmt::format("The heap is at its peak, {}.", human_bytes(past.size))
                   : fmt::format("The heap peaked at {} after {}, and has {} now.", human_bytes(past.peak),
                                 duration_text(past.peak_time), human_bytes(past.size)),
               Tone::strong);
    page.gap();
    write_chart(past, page);
    write_peak(past, page);
    write_busy_sites(past, page);
    write_ages(past, page);
    page.gap();
    page.prose(fmt::format("~ marks estimates from {}. Short-lived is the share that was freed within {} ms.",
                           counted(past.samples, "sample"), format::short_life_ms),
               Tone::faint);
    if (past.is_at_peak) suggest("summary", {}, context, page);
}

}  // namespace mi
