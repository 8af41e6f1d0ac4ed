// `mi tiers`.
#include <fmt/core.h>

#include "render/phrases.h"
#include "support/text.h"

namespace mi {
namespace {

using Kind = Column::Kind;

std::string direction(const std::string& from, const std::string& to) {
    return (from.empty() ? no_tier : from) + " → " + (to.empty() ? no_tier : to);
}

void write_advice(const Tiers& tiers, Page& page) {
    if (const auto& search = tiers.search) {
        page.prose(fmt::format("A search from the selection reaches {} and makes {}.",
                               counted(search->objects, "object"), counted(search->crossings, "crossing")));
    }
    if (!tiers.cut) return;
    const CrossingRow& cut = *tiers.cut;
    const std::string advice =
        fmt::format("Cut {}, or move what it holds from {} to {}", cut.name, cut.to, cut.from);
    if (tiers.search) {
        const uint64_t left = tiers.search->crossings_after_cut;
        page.prose(fmt::format("{}: that leaves {}.", advice, left == 0 ? "none" : with_commas(left)),
                   Tone::strong);
    } else {
        page.prose(fmt::format("{}: a search from {} crosses there.", advice,
                               (cut.reached_from > 1 ? "any of " : "") + counted(cut.reached_from, "object")),
                   Tone::strong);
    }
}

void write_fields(const Tiers& tiers, Page& page) {
    std::vector<Row> rows;
    rows.reserve(tiers.fields.size());
    for (const CrossingRow& row : tiers.fields) {
        rows.push_back({{with_commas(row.count), row.reached_from > 0 ? with_commas(row.reached_from) : "",
                         direction(row.from, row.to), row.name}});
    }
    page.gap();
    page.table({{"Crossings"}, {"Reached from"}, {"Direction", Kind::name}, {"Field or root", Kind::name}},
               rows);
    write_rows_left_out(tiers.fields.size(), tiers.field_count, page);
}

void write_islands(const Tiers& tiers, Page& page) {
    std::vector<Row> rows;
    rows.reserve(tiers.island_rows.size());
    for (const SpanningRow& row : tiers.island_rows) {
        rows.push_back(
            {{with_commas(row.islands), human_bytes(row.amount.size), hex_address(row.address),
              joined(row.tiers, ", ") + (row.fields.empty() ? "" : ": " + joined(row.fields, ", "))},
             Tone::alert});
    }
    page.gap();
    page.table(
        {{"Islands"}, {"Size"}, {"Example", Kind::text}, {"Tiers, and the fields that cross", Kind::name}},
        rows);
    write_rows_left_out(tiers.island_rows.size(), tiers.island_row_count, page);
}

// A runtime sends all its calls from one place, so the frames that all rows share tell nothing.
size_t shared_frames(const std::vector<CallRow>& rows) {
    for (size_t depth = 0;; depth++) {
        const auto goes_on_alike = [&](const CallRow& row) {
            return depth + 1 < row.stack.size() && row.stack[depth].text() == rows[0].stack[depth].text();
        };
        if (rows.size() < 2 || !std::ranges::all_of(rows, goes_on_alike)) return depth;
    }
}

void write_calls(const Tiers& tiers, Page& page) {
    constexpr size_t most_frames = 4;
    const size_t first = shared_frames(tiers.call_rows);
    std::vector<Row> rows;
    for (const CallRow& row : tiers.call_rows) {
        std::vector<std::string> frames;
        for (size_t i = first; i < std::min(row.stack.size(), first + most_frames); i++)
            frames.push_back(row.stack[i].text());
        rows.push_back({{with_commas(row.count), row.method + ", " + direction(row.from, row.to)}});
        rows.push_back({{"", "  " + joined(frames, " ← ")}, Tone::faint});
    }
    page.gap();
    page.table({{"Calls"}, {"Method, direction and stack", Kind::name}}, rows);
    write_rows_left_out(tiers.call_rows.size(), tiers.call_row_count, page);
}

}  // namespace

void write_text(const Tiers& tiers, const Context& context, Page& page) {
    if (!tiers.has_tiers)
        return page.prose("No object has a tier. A runtime gives them through <mi/hooks.h>.");
    page.prose(fmt::format("Across tiers: {}, {} and {}.", counted(tiers.crossings, "reference"),
                           counted(tiers.islands, "island"), counted(tiers.calls, "recorded call")));
    write_advice(tiers, page);
    write_fields(tiers, page);
    if (tiers.search) return;
    write_islands(tiers, page);
    write_calls(tiers, page);
    if (!tiers.island_rows.empty())
        suggest("show", {hex_address(tiers.island_rows[0].address)}, context, page);
}

}  // namespace mi
