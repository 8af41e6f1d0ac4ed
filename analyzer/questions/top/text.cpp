#include "support/text.h"
#include "questions/common/phrases.h"
#include "questions/top/holders.h"
#include "questions/top/top.h"

namespace mi {
namespace {

using Kind = Column::Kind;

}  // namespace

void write_text(const Top& top, const Context& context, Screen& screen) {
    if (top.rows.empty()) return screen.prose("There are no objects to rank.");
    const bool by_object = top.grouping == Grouping::object;
    std::vector<Row> rows;
    for (const TopRow& row : top.rows) {
        rows.push_back(
            {{human_bytes(row.retained), human_bytes(row.shallow.size),
              row.used ? human_bytes(*row.used) : "", by_object ? "" : with_commas(row.shallow.count),
              bytes_or_blank(row.mapped), address_or_blank(row.address), row.category,
              row.name + (row.leaked ? ", unreachable" : ""), row.location}});
    }
    if (const auto& resident = top.resident) {
        for (const auto& [name, bytes] : {std::pair{"static data, resident", resident->static_data},
                                          {"stacks, resident", resident->stacks}})
            rows.push_back({{"", human_bytes(bytes), "", "", "", "", "", name}, Tone::faint});
    }
    constexpr const char* titles[] = {"Object", "Type", "Site", "Module", "Kind", "Tier", "Value"};
    screen.table({{"Retained"},
                  {"Shallow"},
                  {"Used"},
                  {"Objects"},
                  {"Mapped"},
                  {"Address", Kind::text},
                  {"Kind", Kind::text},
                  {titles[static_cast<size_t>(top.grouping)], Kind::name},
                  {"Mostly at", Kind::name}},
                 rows);
    write_rows_left_out(top.rows.size(), top.row_count, screen);

    constexpr const char* prefixes[] = {"", "type:", "site:", "module:", "kind:", "tier:"};
    const TopRow& first = top.rows[0];
    if (first.name == no_tier || top.grouping == Grouping::value) return;
    suggest("why",
            {prefixes[static_cast<size_t>(top.grouping)] +
             (by_object ? address_or_blank(first.address) : first.name)},
            context, screen);
}

bool has_cut_name(const TopHolders& top) {
    return std::ranges::any_of(top.rows,
                               [](const HolderRow& row) { return row.root_count > most_named_roots; });
}

void write_holders(const TopHolders& top, const Context& context, Screen& screen) {
    const bool shows_mapped = mappings_matter(top.mapped, top.total);
    const auto mapped_cell = [&](uint64_t bytes) { return shows_mapped ? bytes_or_blank(bytes) : ""; };
    const size_t figures_width = shows_mapped ? 43 : 32;
    std::vector<Row> rows;
    Amount rest = top.total;
    uint64_t rest_mapped = top.mapped;
    for (const HolderRow& row : top.rows) {
        rows.push_back(
            {{human_bytes(row.held.size), percent(row.held.size, top.total.size), with_commas(row.held.count),
              mapped_cell(row.mapped), row.name + (row.root_count > 1 ? " (jointly)" : "")}});
        const std::string contents =
            composition_phrase(row.contents, screen.width() - std::min(screen.width(), figures_width));
        if (!contents.empty()) rows.push_back({{"", "", "", "", "  " + contents}, Tone::faint});
        for (size_t index = 0; context.lists_all_roots && row.root_count > 1 && index < row.roots.size();
             index++)
            rows.push_back({{"", "", "", "", "  + " + row.roots[index]}});
        rest = {rest.count - row.held.count, rest.size - row.held.size};
        rest_mapped -= row.mapped;
    }
    if (top.row_count > top.rows.size()) {
        rows.push_back(
            {{human_bytes(rest.size), percent(rest.size, top.total.size), with_commas(rest.count),
              mapped_cell(rest_mapped), "... " + counted(top.row_count - top.rows.size(), "more holder")},
             Tone::faint});
    }
    screen.table({{"Held"}, {"Share"}, {"Objects"}, {"Mapped"}, {"Holder, and what it holds", Kind::name}},
                 rows);
}

void suggest_tree_of(const HolderRow& holder, const Context& context, Screen& screen) {
    suggest("tree", {"root:" + holder.roots[0]}, context, screen);
}

void write_text(const TopHolders& top, const Context& context, Screen& screen) {
    if (top.rows.empty()) return screen.prose("No root holds any of it.");
    write_holders(top, context, screen);
    suggest_tree_of(top.rows[0], context, screen);
    if (has_cut_name(top) && !context.lists_all_roots) suggest("top", {"--roots"}, context, screen);
}

}  // namespace mi
