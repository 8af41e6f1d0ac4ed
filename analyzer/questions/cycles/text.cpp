#include "support/text.h"
#include <fmt/core.h>
#include "questions/common/phrases.h"
#include "questions/cycles/cycles.h"

namespace mi {
namespace {

using Kind = Column::Kind;

}  // namespace

void write_text(const Cycles& cycles, const Context& context, Screen& screen) {
    if (cycles.rows.empty()) return screen.prose("No cycles: no objects point at each other.");
    screen.prose(fmt::format("{}. Entries are references from outside; any one keeps a whole cycle alive.",
                             counted(cycles.cycles, "cycle")));
    std::vector<Row> rows;
    for (const CycleRow& row : cycles.rows) {
        const std::string state = !row.leaked                     ? ""
                                  : context.caveats.leaks_certain ? "leaked: "
                                                                  : "possibly leaked: ";
        rows.push_back({{human_bytes(row.retained), with_commas(row.cycles), with_commas(row.shallow.count),
                         with_commas(row.entries), hex_address(row.address),
                         state + composition_phrase(row.contents, room_beside(54 + state.size(), screen))},
                        row.leaked ? Tone::alert : Tone::plain});
        add_closing_fields(row.fields, 5, rows);
    }
    screen.gap();
    screen.table({{"Retained"},
                  {"Cycles"},
                  {"Objects"},
                  {"Entries"},
                  {"Example", Kind::text},
                  {"Made of", Kind::name}},
                 rows);
    write_rows_left_out(cycles.rows.size(), cycles.row_count, screen);
    suggest(cycles.rows[0].leaked ? "show" : "why", {hex_address(cycles.rows[0].address)}, context, screen);
}

}  // namespace mi
