#include "support/text.h"
#include "questions/common/phrases.h"
#include "questions/tree/tree.h"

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

void write_text(const Tree& tree, const Context& context, Screen& screen) {
    if (tree.rows.empty()) return screen.prose("Nothing is held.");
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
    screen.table({{"Total"}, {"Own"}, {"Mapped"}, {"What retains what", Kind::name}, {"Address", Kind::text}},
                 rows);
    if (std::ranges::any_of(tree.rows, &TreeRow::is_name_cut)) suggest("top", {"--roots"}, context, screen);
}

}  // namespace mi
