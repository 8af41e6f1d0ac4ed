#include "support/text.h"
#include "questions/common/phrases.h"
#include "questions/waste/waste.h"

namespace mi {
namespace {

using Kind = Column::Kind;

}  // namespace

void write_text(const Waste& waste, const Context& context, Screen& screen) {
    std::vector<Row> rows;
    for (const WasteRow& row : waste.rows) {
        rows.push_back({{human_bytes(row.saving), waste_kinds[static_cast<size_t>(row.kind)],
                         with_commas(row.count), row.owner}});
        rows.push_back({{"", "", "", "  " + row.name}});
        if (!row.example.empty()) {
            const std::string share = row.example_count == row.count ? ""
                                      : row.example_count == 1
                                          ? "such as "
                                          : with_commas(row.example_count) + " of them: ";
            rows.push_back({{"", "", "", "  " + share + row.example}});
        }
        rows.push_back({{"", "", "", "  " + row.change}, Tone::faint});
    }
    if (rows.empty()) screen.prose("No waste was found.");
    screen.table({{"Saving"},
                  {"Kind", Kind::text},
                  {"Count"},
                  {"Owner, what it holds, and the change to make", Kind::name}},
                 rows);
    write_rows_left_out(waste.rows.size(), waste.row_count, screen);
    if (waste.typed < waste.live / 10 * 9) {
        screen.gap();
        screen.prose(percent(waste.typed, waste.live) +
                     " of the live bytes are typed. In the rest, only duplicates can be found.");
    }
    if (!context.caveats.has_stacks) {
        screen.gap();
        screen.prose("glibc does not clear blocks, so duplicates that end in different old bytes are missed.",
                     Tone::faint);
    }
    const auto padded = std::ranges::find(waste.rows, WasteRow::Kind::padding, &WasteRow::kind);
    if (padded != waste.rows.end()) suggest("layout", {padded->name}, context, screen);
}

}  // namespace mi
