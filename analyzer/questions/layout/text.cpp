#include "support/text.h"
#include <fmt/core.h>
#include "questions/common/phrases.h"
#include "questions/layout/layout.h"

namespace mi {
namespace {

using Kind = Column::Kind;

void write_estimates(const Layout& layout, Screen& screen) {
    if (layout.estimates.empty()) return;
    std::vector<Row> rows;
    rows.reserve(layout.estimates.size());
    for (const LayoutEstimate& estimate : layout.estimates) {
        rows.push_back({{estimate.size == 0 || layout.sizes_vary ? "" : with_commas(estimate.size),
                         bytes_or_blank(estimate.instances), human_bytes(estimate.heap),
                         estimate.name + (estimate.is_current ? " (as it is)" : " (estimate)")},
                        estimate.is_current ? Tone::strong : Tone::plain});
    }
    screen.gap();
    screen.table({{"Size"}, {"In all"}, {"Managed heap"}, {"Layout", Kind::name}}, rows);
}

}  // namespace

void write_text(const Layout& layout, const Context& /*context*/, Screen& screen) {
    if (layout.name.empty()) return write_estimates(layout, screen);
    screen.line(fmt::format("{}: {}{}, aligned to {}; {} in the live heap", layout.name,
                            counted(layout.size, "byte"), layout.sizes_vary ? " or more" : "",
                            layout.alignment, counted(layout.instances, "instance")),
                Tone::strong);
    if (layout.namesakes > 0)
        screen.prose("The name also stands for " + counted(layout.namesakes, "other type") +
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
    screen.gap();
    screen.table({{"Offset"}, {"Size"}, {"In all"}, {"Field", Kind::name}, {"Type", Kind::name}}, rows);
    screen.gap();
    if (layout.holes > 0)
        screen.prose(fmt::format("Holes take {} each, and {} in all.", counted(layout.holes, "byte"),
                                 human_bytes(layout.holes * layout.instances)));
    if (layout.blocks > 0) {
        screen.prose(fmt::format("The allocator adds {} to the {} that are one instance each.",
                                 human_bytes(layout.rounding), counted(layout.blocks, "block")));
    }
    if (const auto& better = layout.better) {
        screen.prose(fmt::format("In the order {} it takes {}, which saves {}.", joined(better->fields, ", "),
                                 counted(better->size, "byte"),
                                 human_bytes((layout.size - better->size) * layout.instances)));
    }
    write_estimates(layout, screen);
}

}  // namespace mi
