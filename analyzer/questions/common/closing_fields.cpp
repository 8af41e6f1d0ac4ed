#include "questions/common/closing_fields.h"

#include "support/text.h"

namespace mi {

std::vector<std::vector<std::string>> closing_fields(const Heap& heap, Names& names, const Graph& graph,
                                                     const Components& strong,
                                                     std::span<const uint32_t> groups,
                                                     const std::function<uint32_t(Node)>& group_of) {
    const Typing& typing = heap.typing();
    std::unordered_map<uint32_t, std::map<std::pair<uint32_t, PathId>, uint64_t>> counts;  // by view and path
    for (const uint32_t group : groups) counts[group];
    for (Node block = 0; block < typing.view_of.size(); block++) {
        const View& view = typing.view(block);
        const auto group = counts.find(group_of(block));
        if (group == counts.end() || view.role == View::Role::untyped || view.is_part()) continue;
        graph.for_edges_from(block, [&](Edge edge, Node target) {
            const Label label = typing.label(edge);
            if (strong.of[target] == strong.of[block] && names.via_is_field(block, edge) &&
                label.hold != Hold::counts) {
                group->second[{typing.view_of[block], label.path}]++;
            }
        });
    }

    std::vector<std::vector<std::string>> fields;
    for (const uint32_t group : groups) {
        std::map<std::string, uint64_t> by_name;
        for (const auto& [field, count] : counts[group]) {
            by_name[joined_path(typing.views[field.first].name, typing.paths.names()[field.second])] += count;
        }
        std::vector<std::string>& listed = fields.emplace_back();
        for (const auto& [name, count] : by_name) listed.push_back(name);
        std::ranges::stable_sort(listed, {}, [&](const std::string& name) { return by_name[name]; });
    }
    return fields;
}

std::vector<std::string> first_closing_fields(std::vector<std::string> fields) {
    constexpr size_t most = 8;
    if (fields.size() <= most) return fields;
    fields[most] = with_commas(fields.size() - most) + " more";
    fields.resize(most + 1);
    return fields;
}

}  // namespace mi
