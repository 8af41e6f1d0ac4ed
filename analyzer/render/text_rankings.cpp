// `mi top` and `mi tree`.
#include <fmt/core.h>

#include "render/phrases.h"
#include "support/text.h"

namespace mi {
namespace {

using Kind = Column::Kind;

// The lines that join each row to its parent.
std::vector<std::string> tree_prefixes(const std::vector<TreeRow>& rows) {
    std::vector<std::string> prefixes(rows.size());
    std::vector<bool> continues;  // by depth: whether a later row is a sibling there
    for (size_t i = rows.size(); i-- > 0;) {
        const size_t depth = rows[i].depth;
        continues.resize(depth + 1);
        for (size_t level = 1; level < depth; level++) prefixes[i] += continues[level] ? "| " : "  ";
        if (depth > 0) prefixes[i] += continues[depth] ? "|- " : "`- ";
        continues[depth] = true;
    }
    return prefixes;
}

}  // namespace

void write_text(const Top& top, const Context& context, Page& page) {
    if (top.rows.empty()) return page.prose("There are no objects to rank.");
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
    page.table({{"Retained"},
                {"Shallow"},
                {"Used"},
                {"Objects"},
                {"Mapped"},
                {"Address", Kind::text},
                {"Kind", Kind::text},
                {titles[static_cast<size_t>(top.grouping)], Kind::name},
                {"Mostly at", Kind::name}},
               rows);
    write_rows_left_out(top.rows.size(), top.row_count, page);

    constexpr const char* prefixes[] = {"", "type:", "site:", "module:", "kind:", "tier:"};
    const TopRow& first = top.rows[0];
    if (first.name == no_tier || top.grouping == Grouping::value) return;
    suggest("why",
            {prefixes[static_cast<size_t>(top.grouping)] +
             (by_object ? address_or_blank(first.address) : first.name)},
            context, page);
}

void write_text(const Tree& tree, const Context& context, Page& page) {
    if (tree.rows.empty()) return page.prose("Nothing is held.");
    const std::vector<std::string> prefixes = tree_prefixes(tree.rows);
    std::vector<Row> rows;
    for (const TreeRow& row : tree.rows) {
        const bool has_objects = row.kind == TreeRow::Kind::objects;
        std::string name = prefixes[rows.size()];
        if (row.kind == TreeRow::Kind::rest) name += "... ";
        if (!row.via.empty()) name += row.via + ": ";
        if (row.objects > 1) name += with_commas(row.objects) + (row.are_pieces ? " blocks of " : " x ");
        const Tone tone = has_objects || row.kind == TreeRow::Kind::field ? Tone::plain
                          : row.kind == TreeRow::Kind::holder             ? Tone::strong
                                                                          : Tone::faint;
        rows.push_back({{human_bytes(row.total.size), has_objects ? human_bytes(row.own.size) : "",
                         tree.weighs_mappings ? bytes_or_blank(row.mapped) : "", name + row.name,
                         address_or_blank(row.address)},
                        tone});
    }
    page.table({{"Total"}, {"Own"}, {"Mapped"}, {"What retains what", Kind::name}, {"Address", Kind::text}},
               rows);
    if (std::ranges::any_of(tree.rows, &TreeRow::is_name_cut)) suggest("top", {"--roots"}, context, page);
}

}  // namespace mi
