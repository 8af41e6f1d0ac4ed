#include "questions/common/folding.h"

namespace mi {

Folding fold_dominators(Heap& heap, Names& names,
                        const std::function<std::optional<uint32_t>(Node)>& group_of) {
    const DominatorTree& tree = heap.dominators();
    const std::vector<uint64_t>& retained = heap.retained_sizes();
    const LeadingFields fields(heap);
    Folding folding;
    folding.field_names = fields.names();
    folding.path_of.assign(heap.node_count(), none);
    std::unordered_map<uint32_t, KindPaths::Id> starts;
    const auto note_if_new = [&folding](KindPaths::Id path, uint32_t group, bool is_field) {
        if (path < folding.group.size()) return;
        folding.group.push_back(group);
        folding.is_field.push_back(is_field);
    };
    for (const Node node : tree.order) {
        if (heap.is_root(node) && !(heap.is_field(node) && retained[node] > 0)) continue;
        KindPaths::Id above = tree.parent[node] != none ? folding.path_of[tree.parent[node]] : none;
        const FieldId field = above != none ? fields.of(node) : 0;
        if (above == none) {
            const std::optional<uint32_t> group = group_of(node);
            if (!group) continue;
            const auto [start, is_new] = starts.try_emplace(*group);
            if (is_new) note_if_new(start->second = folding.paths.start(), *group, false);
            above = start->second;
        }
        folding.path_of[node] = folding.paths.step(above, names.kind_of(node), field);
        note_if_new(folding.path_of[node], none, heap.is_field(node));
    }
    return folding;
}

}  // namespace mi
