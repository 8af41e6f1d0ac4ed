#include "support/text.h"
#include <fmt/core.h>
#include "questions/common/phrases.h"
#include "questions/tiers/tiers.h"
#include "questions/top/top.h"

namespace mi {
namespace {

using Kind = Column::Kind;

std::string direction(const std::string& from, const std::string& to) {
    return (from.empty() ? no_tier : from) + " → " + (to.empty() ? no_tier : to);
}

void write_advice(const Tiers& tiers, Screen& screen) {
    if (const auto& search = tiers.search) {
        screen.prose(fmt::format("A search from the selection reaches {} and makes {}.",
                                 counted(search->objects, "object"), counted(search->crossings, "crossing")));
    }
    if (!tiers.cut) return;
    const CrossingRow& cut = *tiers.cut;
    const std::string advice =
        fmt::format("Cut {}, or move what it holds from {} to {}", cut.name, cut.to, cut.from);
    if (tiers.search) {
        const uint64_t left = tiers.search->crossings_after_cut;
        screen.prose(fmt::format("{}: that leaves {}.", advice, left == 0 ? "none" : with_commas(left)),
                     Tone::strong);
    } else {
        screen.prose(
            fmt::format("{}: a search from {} crosses there.", advice,
                        (cut.reached_from > 1 ? "any of " : "") + counted(cut.reached_from, "object")),
            Tone::strong);
    }
}

void write_fields(const Tiers& tiers, Screen& screen) {
    std::vector<Row> rows;
    rows.reserve(tiers.fields.size());
    for (const CrossingRow& row : tiers.fields) {
        rows.push_back({{with_commas(row.count), row.reached_from > 0 ? with_commas(row.reached_from) : "",
                         direction(row.from, row.to), row.name}});
    }
    screen.gap();
    screen.table({{"Crossings"}, {"Reached from"}, {"Direction", Kind::name}, {"Field or root", Kind::name}},
                 rows);
    write_rows_left_out(tiers.fields.size(), tiers.field_count, screen);
}

void write_islands(const Tiers& tiers, Screen& screen) {
    std::vector<Row> rows;
    rows.reserve(tiers.island_rows.size());
    for (const SpanningRow& row : tiers.island_rows) {
        rows.push_back(
            {{with_commas(row.islands), human_bytes(row.amount.size), hex_address(row.address),
              joined(row.tiers, ", ") + (row.fields.empty() ? "" : ": " + joined(row.fields, ", "))},
             Tone::alert});
    }
    screen.gap();
    screen.table(
        {{"Islands"}, {"Size"}, {"Example", Kind::text}, {"Tiers, and the fields that cross", Kind::name}},
        rows);
    write_rows_left_out(tiers.island_rows.size(), tiers.island_row_count, screen);
}

size_t shared_frames(const CallRow& one, const CallRow& other) {
    const auto same = [](const CallFrame& a, const CallFrame& b) { return a.text() == b.text(); };
    return std::ranges::mismatch(one.stack, other.stack, same).in1 - one.stack.begin();
}

// A runtime sends its calls from a few places. What tells a row from the others starts further out.
std::string telling_frames(const CallRow& row, const std::vector<CallRow>& rows, size_t width) {
    size_t first = 0;
    for (const CallRow& other : rows) {
        if (&other != &row && shared_frames(row, other) < row.stack.size())
            first = std::max(first, shared_frames(row, other));
    }
    std::string text = first > 0 ? "…" : "";
    for (size_t i = first; i < row.stack.size(); i++) {
        const std::string frame = (text.empty() ? "" : " ← ") + row.stack[i].text();
        if (i > first && text.size() + frame.size() > width) break;
        text += frame;
    }
    return text;
}

void write_calls(const Tiers& tiers, size_t most, Screen& screen) {
    constexpr size_t figures_width = 14;
    const size_t width = screen.width() - std::min(screen.width(), figures_width);
    std::vector<Row> rows;
    for (const CallRow& row : std::span(tiers.call_rows).first(std::min(most, tiers.call_rows.size()))) {
        rows.push_back({{with_commas(row.count), row.method + ", " + direction(row.from, row.to)}});
        rows.push_back({{"", "  " + telling_frames(row, tiers.call_rows, width)}, Tone::faint});
    }
    screen.gap();
    screen.table({{"Calls"}, {"Method, direction and stack", Kind::name}}, rows);
    write_rows_left_out(rows.size() / 2, tiers.call_row_count, screen);
}

}  // namespace

void write_text(const Tiers& tiers, const Context& context, Screen& screen) {
    if (!tiers.has_tiers)
        return screen.prose("No object has a tier. A runtime gives them through <mi/hooks.h>.");
    screen.prose(fmt::format("Across tiers: {}, {} and {}.", counted(tiers.crossings, "reference"),
                             counted(tiers.islands, "island"), counted(tiers.calls, "recorded call")));
    write_advice(tiers, screen);
    write_fields(tiers, screen);
    if (tiers.search) return;
    write_islands(tiers, screen);
    constexpr ptrdiff_t screen_height = 30, lines_around = 5;
    const ptrdiff_t room = screen_height - lines_around - screen.height();
    write_calls(tiers, context.one_screen ? std::max<ptrdiff_t>(room / 2, 1) : SIZE_MAX, screen);
    if (!tiers.island_rows.empty())
        suggest("show", {hex_address(tiers.island_rows[0].address)}, context, screen);
}

}  // namespace mi
