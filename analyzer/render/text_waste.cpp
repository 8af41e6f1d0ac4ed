// `mi waste` and `mi layout`.
#include <fmt/core.h>

#include "render/phrases.h"
#include "support/text.h"

namespace mi {

namespace {

using Kind = Column::Kind;

void write_estimates(const Layout& layout, Page& page) {
    if (layout.estimates.empty()) return;
    std::vector<Row> rows;
    rows.reserve(layout.estimates.size());
    for (const LayoutEstimate& estimate : layout.estimates) {
        rows.push_back({{estimate.size == 0 || layout.sizes_vary ? "" : with_commas(estimate.size),
                         bytes_or_blank(estimate.instances), human_bytes(estimate.heap),
                         estimate.name + (estimate.is_current ? " (as it is)" : " (estimate)")},
                        estimate.is_current ? Tone::strong : Tone::plain});
    }
    page.gap();
    page.table({{"Size"}, {"In all"}, {"Managed heap"}, {"Layout", Kind::name}}, rows);
}

}  // namespace

void write_text(const Waste& waste, const Context& context, Page& page) {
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
    if (rows.empty()) page.prose("No waste was found.");
    page.table({{"Saving"},
                {"Kind", Kind::text},
                {"Count"},
                {"Owner, what it holds, and the change to make", Kind::name}},
               rows);
    write_rows_left_out(waste.rows.size(), waste.row_count, page);
    if (waste.typed < waste.live / 10 * 9) {
        page.gap();
        page.prose(percent(waste.typed, waste.live) +
                   " of the live bytes are typed. In the rest, only duplicates can be found.");
    }
    if (!context.caveats.has_stacks) {
        page.gap();
        page.prose("glibc does not clear blocks, so duplicates that end in different old bytes are missed.",
                   Tone::faint);
    }
    const auto padded = std::ranges::find(waste.rows, WasteRow::Kind::padding, &WasteRow::kind);
    if (padded != waste.rows.end()) suggest("layout", {padded->name}, context, page);
}

void write_text(const Layout& layout, const Context& /*context*/, Page& page) {
    if (layout.name.empty()) return write_estimates(layout, page);
    page.line(fmt::format("{}: {}{}, aligned to {}; {} in the live heap", layout.name,
                          counted(layout.size, "byte"), layout.sizes_vary ? " or more" : "", layout.alignment,
                          counted(layout.instances, "instance")),
              Tone::strong);
    if (layout.namesakes > 0)
        page.prose("The name also stands for " + counted(layout.namesakes, "other type") +
                   ", with no more instances.");
    const auto in_all = [&](uint64_t size) { return bytes_or_blank(size * layout.instances); };
    std::vector<Row> rows;
    for (const LayoutRow& row : layout.rows) {
        const bool is_hole = row.name.empty();
        rows.push_back(
            {{std::to_string(row.offset), row.bits != 0 ? counted(row.bits, "bit") : std::to_string(row.size),
              row.bits != 0 || (layout.sizes_vary && &row == &layout.rows.back()) ? "" : in_all(row.size),
              is_hole ? "(hole)" : row.name, row.type},
             is_hole ? Tone::alert : Tone::plain});
    }
    page.gap();
    page.table({{"Offset"}, {"Size"}, {"In all"}, {"Field", Kind::name}, {"Type", Kind::name}}, rows);
    page.gap();
    if (layout.holes > 0)
        page.prose(fmt::format("Holes take {} each, and {} in all.", counted(layout.holes, "byte"),
                               human_bytes(layout.holes * layout.instances)));
    if (layout.blocks > 0) {
        page.prose(fmt::format("The allocator adds {} to the {} that are one instance each.",
                               human_bytes(layout.rounding), counted(layout.blocks, "block")));
    }
    if (const auto& better = layout.better) {
        page.prose(fmt::format("In the order {} it takes {}, which saves {}.", joined(better->fields, ", "),
                               counted(better->size, "byte"),
                               human_bytes((layout.size - better->size) * layout.instances)));
    }
    write_estimates(layout, page);
}

}  // namespace mi
