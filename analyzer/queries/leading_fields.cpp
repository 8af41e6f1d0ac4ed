#include "queries/leading_fields.h"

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

LeadingFields::LeadingFields(Heap& heap) {
    names_.id_of("");
    const Typing& typing = heap.typing();
    if (typing.labels.empty()) return;
    const std::vector<Node>& dominator = heap.dominators().parent;
    of_object_.resize(heap.first_root());
    // Two for each path: in a map's entry, and elsewhere.
    std::vector<FieldId> of_path(2 * typing.paths.names().size(), none);
    Bits is_settled(heap.first_root());
    // A root's fields have rows of their own.
    for (Node source = 0; source < heap.first_root(); source++) {
        const View& view = typing.view(source);
        const bool is_entry = view.is_part() && view.type_name.starts_with("std::pair<");
        heap.graph().for_edges_from(source, [&](Edge edge, Node target) {
            const PathId path = typing.labels[edge].path;
            if (path == 0 || dominator[target] != source || is_settled[target]) return;
            FieldId& field = of_path[2 * path + (is_entry ? 1 : 0)];
            if (field == none) field = names_.id_of(field_in(typing.paths.names()[path], is_entry));
            const bool owns = heap.reasons().strength(edge) == Strength::owning;
            if (owns || of_object_[target] == 0) of_object_[target] = field;
            is_settled[target] = owns;
        });
    }
}

std::string after_field(const std::string& field, const std::string& name) {
    return field.empty() ? name : field + ": " + name;
}

}  // namespace mi
