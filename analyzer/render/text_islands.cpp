// `mi leaks` and `mi cycles`.
#include <fmt/core.h>

#include "queries/closing_fields.h"
#include "render/phrases.h"
#include "support/text.h"

namespace mi {
namespace {

using Kind = Column::Kind;

size_t room_beside(size_t figures_width, const Page& page) {
    return page.width() - std::min(page.width(), figures_width);
}

void add_closing_fields(const std::vector<std::string>& fields, size_t figures, std::vector<Row>& rows) {
    if (fields.empty()) return;
    rows.push_back({std::vector<std::string>(figures)});
    rows.back().cells.push_back("  closed by " + joined(first_closing_fields(fields), ", "));
}

void write_leak_rows(const LeakList& leaks, Page& page) {
    constexpr size_t most_frames = 3;
    std::vector<std::string> doubts;
    std::vector<Row> rows;
    for (const LeakRow& row : leaks.rows) {
        const std::string shape = row.cyclic ? "cyclic: " : "";
        rows.push_back({{human_bytes(row.amount.size), with_commas(row.amount.count),
                         with_commas(row.islands), hex_address(row.address),
                         shape + contents_phrase(row.contents, room_beside(46 + shape.size(), page))}});
        add_closing_fields(row.fields, 4, rows);
        const auto add_line = [&rows](const std::string& text) {
            rows.push_back({{"", "", "", "", "  " + text}});
        };
        if (row.fields.empty() && rows.back().cells.back().find(row.head_type) == std::string::npos)
            add_line("headed by " + row.head_type);
        if (!row.old_pointer.empty())
            add_line((row.doubt.empty() ? "an unused slot is left in " : "reached from ") + row.old_pointer);
        if (!row.doubt.empty() && std::ranges::count(doubts, row.doubt) == 0) doubts.push_back(row.doubt);
        // An untyped block is named by its site already.
        const bool names_site =
            !row.stack.empty() && row.contents[0].name.ends_with(" " + row.stack[0].text());
        for (size_t i = names_site ? 1 : 0; i < std::min(row.stack.size(), most_frames); i++) {
            rows.push_back(
                {{"", "", "", "", (i == 0 ? "  allocated in " : "  called from ") + row.stack[i].text()},
                 Tone::faint});
        }
    }
    page.gap();
    page.table({{"Size"},
                {"Objects"},
                {"Islands"},
                {"Example", Kind::text},
                {leaks.rows[0].stack.empty() ? "What" : "What, and the example's stack", Kind::name}},
               rows);
    write_rows_left_out(leaks.rows.size(), leaks.row_count, page);
    if (!doubts.empty()) page.prose("In each, " + joined(doubts, ", or ") + ".");
}

}  // namespace

void write_suppressed(const std::vector<Suppressed>& rows, Page& page) {
    Amount total;
    size_t used = 0;
    for (const Suppressed& row : rows) {
        total += row.amount;
        used += row.amount.count > 0 ? 1 : 0;
    }
    if (rows.empty()) return;
    page.prose(fmt::format("Suppressed: {}, by {} of {}.", objects_and_bytes(total), with_commas(used),
                           counted(rows.size(), "pattern")),
               Tone::faint);
}

void write_text(const Leaks& leaks, const Context& context, Page& page) {
    write_suppressed(leaks.suppressed, page);
    const bool has_doubts = !leaks.possible.rows.empty() || !leaks.hidden.empty();
    if (leaks.rows.empty()) {
        const auto is_used = [](const Suppressed& row) { return row.amount.count > 0; };
        page.prose(has_doubts                                       ? "Nothing is sure to be leaked."
                   : std::ranges::any_of(leaks.suppressed, is_used) ? "No other leaks."
                   : !context.caveats.heap_whole || !context.caveats.has_stacks
                       ? "A root reaches every object that can be seen."
                       : "No leaks: a root reaches every object.");
    } else {
        page.prose(fmt::format("Leaked: {} in {}. An island is a connected group that no root reaches.",
                               objects_and_bytes(leaks.total), counted(leaks.islands, "island")));
        write_leak_rows(leaks, page);
    }
    if (has_doubts) page.gap();
    if (const LeakList& possible = leaks.possible; !possible.rows.empty()) {
        page.prose(fmt::format("Possibly leaked: {} in {}.", objects_and_bytes(possible.total),
                               counted(possible.islands, "island")));
        write_leak_rows(possible, page);
        if (!leaks.hidden.empty()) page.gap();
    }
    for (const HiddenLeaks& hidden : leaks.hidden) page.prose(hidden.sentence);
    if (!context.caveats.has_stacks) {
        page.gap();
        page.prose(
            "glibc does not clear blocks, so an old pointer can hide a leak. Under `mi run` they are "
            "cleared, and each leak has its allocation stack.",
            Tone::faint);
    }
    if (!leaks.with_unsure_slots.empty() && context.caveats.has_stacks)
        page.prose("Which slots are in use is unknown for some types, such as " + leaks.with_unsure_slots +
                       ". An old pointer in one can hide a leak.",
                   Tone::faint);
    if (!leaks.rows.empty()) suggest("show", {hex_address(leaks.rows[0].address)}, context, page);
    if (!leaks.possible.rows.empty())
        suggest("why", {hex_address(leaks.possible.rows[0].address)}, context, page);
}

void write_text(const Cycles& cycles, const Context& context, Page& page) {
    if (cycles.rows.empty()) return page.prose("No cycles: no objects point at each other.");
    page.prose(fmt::format("{}. Entries are references from outside; any one keeps a whole cycle alive.",
                           counted(cycles.cycles, "cycle")));
    std::vector<Row> rows;
    for (const CycleRow& row : cycles.rows) {
        const std::string state = !row.leaked                     ? ""
                                  : context.caveats.leaks_certain ? "leaked: "
                                                                  : "possibly leaked: ";
        rows.push_back({{human_bytes(row.retained), with_commas(row.cycles), with_commas(row.shallow.count),
                         with_commas(row.entries), hex_address(row.address),
                         state + contents_phrase(row.contents, room_beside(54 + state.size(), page))},
                        row.leaked ? Tone::alert : Tone::plain});
        add_closing_fields(row.fields, 5, rows);
    }
    page.gap();
    page.table({{"Retained"},
                {"Cycles"},
                {"Objects"},
                {"Entries"},
                {"Example", Kind::text},
                {"Made of", Kind::name}},
               rows);
    write_rows_left_out(cycles.rows.size(), cycles.row_count, page);
    suggest(cycles.rows[0].leaked ? "show" : "why", {hex_address(cycles.rows[0].address)}, context, page);
}

}  // namespace mi
