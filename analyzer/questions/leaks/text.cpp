#include "support/text.h"
#include <fmt/core.h>
#include "questions/common/phrases.h"
#include "questions/leaks/leaks.h"

namespace mi {
namespace {

using Kind = Column::Kind;

void write_leak_rows(const LeakList& leaks, Screen& screen) {
    constexpr size_t most_frames = 3;
    std::vector<std::string> doubts;
    std::vector<Row> rows;
    for (const LeakRow& row : leaks.rows) {
        const std::string shape = row.cyclic ? "cyclic: " : "";
        rows.push_back({{human_bytes(row.amount.size), with_commas(row.amount.count),
                         with_commas(row.islands), hex_address(row.address),
                         shape + composition_phrase(row.contents, room_beside(46 + shape.size(), screen))}});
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
    screen.gap();
    screen.table({{"Size"},
                  {"Objects"},
                  {"Islands"},
                  {"Example", Kind::text},
                  {leaks.rows[0].stack.empty() ? "What" : "What, and the example's stack", Kind::name}},
                 rows);
    write_rows_left_out(leaks.rows.size(), leaks.row_count, screen);
    if (!doubts.empty()) screen.prose("In each, " + joined(doubts, ", or ") + ".");
}

}  // namespace

void write_suppressed(const std::vector<Suppressed>& rows, Screen& screen) {
    Amount total;
    size_t used = 0;
    for (const Suppressed& row : rows) {
        total += row.amount;
        used += row.amount.count > 0 ? 1 : 0;
    }
    if (rows.empty()) return;
    screen.prose(fmt::format("Suppressed: {}, by {} of {}.", objects_and_bytes(total), with_commas(used),
                             counted(rows.size(), "pattern")),
                 Tone::faint);
}

void write_text(const Leaks& leaks, const Context& context, Screen& screen) {
    write_suppressed(leaks.suppressed, screen);
    const bool has_doubts = !leaks.possible.rows.empty() || !leaks.hidden.empty();
    if (leaks.rows.empty()) {
        const auto is_used = [](const Suppressed& row) { return row.amount.count > 0; };
        screen.prose(has_doubts                                       ? "Nothing is sure to be leaked."
                     : std::ranges::any_of(leaks.suppressed, is_used) ? "No other leaks."
                     : !context.caveats.heap_whole || !context.caveats.has_stacks
                         ? "A root reaches every object that can be seen."
                         : "No leaks: a root reaches every object.");
    } else {
        screen.prose(fmt::format("Leaked: {} in {}. An island is a connected group that no root reaches.",
                                 objects_and_bytes(leaks.total), counted(leaks.islands, "island")));
        write_leak_rows(leaks, screen);
    }
    if (has_doubts) screen.gap();
    if (const LeakList& possible = leaks.possible; !possible.rows.empty()) {
        screen.prose(fmt::format("Possibly leaked: {} in {}.", objects_and_bytes(possible.total),
                                 counted(possible.islands, "island")));
        write_leak_rows(possible, screen);
        if (!leaks.hidden.empty()) screen.gap();
    }
    for (const HiddenLeaks& hidden : leaks.hidden) screen.prose(hidden.sentence);
    if (!context.caveats.has_stacks) {
        screen.gap();
        screen.prose(
            "glibc does not clear blocks, so an old pointer can hide a leak. Under `mi run` they are "
            "cleared, and each leak has its allocation stack.",
            Tone::faint);
    }
    if (!leaks.with_unsure_slots.empty() && context.caveats.has_stacks)
        screen.prose("Which slots are in use is unknown for some types, such as " + leaks.with_unsure_slots +
                         ". An old pointer in one can hide a leak.",
                     Tone::faint);
    if (!leaks.rows.empty()) suggest("show", {hex_address(leaks.rows[0].address)}, context, screen);
    if (!leaks.possible.rows.empty())
        suggest("why", {hex_address(leaks.possible.rows[0].address)}, context, screen);
}

}  // namespace mi
