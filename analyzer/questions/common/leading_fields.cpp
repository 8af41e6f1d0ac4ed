#include "questions/common/leading_fields.h"

namespace mi {
namespace {

std::string field_in(const std::string& path, bool is_entry) {
    const std::string whole = is_entry ? within_entry(path) : path;
    std::string_view field = without_elements(whole);
    while (field.starts_with(any_element)) field.remove_prefix(any_element.size());
    if (field.starts_with('.')) field.remove_prefix(1);
    return std::string(field);
}

}  // namespace

LeadingFields::LeadingFields(Heap& heap, const Bits* wanted) {
    names_.id_of("");
    const Typing& typing = heap.typing();
    if (typing.labels.empty()) return;
    const std::vector<Node>& dominator = heap.dominators().parent;
    of_object_.resize(heap.first_root());
    // Two entries for each path: one for use inside a map's key-value pair, and one for use elsewhere.
    std::vector<FieldId> of_path(2 * typing.paths.names().size(), none);
    Bits is_settled(heap.first_root()), has_entries;
    for (const View& view : typing.views)
        has_entries.push_back(view.is_part() && view.type_name.starts_with("std::pair<"));
    const Graph graph = heap.graph();
    // The roots' references are skipped, since a root's fields are nodes of their own.
    Node source = 0;
    for (Edge edge = 0; edge < graph.first[heap.first_root()]; edge++) {
        const Node target = graph.targets[edge];
        const PathId path = typing.labels[edge].path;
        if (path == 0 || (wanted != nullptr && !(*wanted)[target]) || is_settled[target] ||
            !graph.counts(edge))
            continue;
        while (graph.first[source + 1] <= edge) source++;
        if (dominator[target] != source) continue;
        const bool is_in_entry = source < typing.view_of.size() && has_entries[typing.view_of[source]];
        FieldId& field = of_path[2 * path + (is_in_entry ? 1 : 0)];
        if (field == none) field = names_.id_of(field_in(typing.paths.names()[path], is_in_entry));
        const bool owns = heap.reasons().strength(edge) == Strength::owning;
        if (owns || of_object_[target] == 0) of_object_[target] = field;
        is_settled[target] = owns;
    }
}

std::string after_field(const std::string& field, const std::string& name) {
    return field.empty() ? name : field + ": " + name;
}

}  // namespace mi
