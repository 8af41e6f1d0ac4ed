#include "queries/untyped_cause.h"

#include "queries/steps.h"

namespace mi {
namespace {

// A container's element is named after the field that has the container.
std::string name_of_field(Heap& heap, Names& names, Node holder, Node block) {
    std::string path;
    for (Edge edge = none; (edge = owning_edge(heap, holder, block)) != none;) {
        const View& view = heap.typing().view(holder);
        const std::string& step = heap.typing().path(edge);
        path = joined_path(view.role == View::Role::node ? within_entry(step) : step, path);
        const Node above = heap.dominators().parent[holder];
        if (!view.is_part() || above == none) break;
        block = std::exchange(holder, above);
    }
    return joined_path(names.name_of(heap.whole_of(holder)), path);
}

}  // namespace

std::string field_before_untyped(Heap& heap, Names& names) {
    const Typing& typing = heap.typing();
    if (typing.labels.empty()) return "";
    const DominatorTree& tree = heap.dominators();
    std::vector<uint64_t> untyped(heap.node_count());
    uint64_t total = 0;
    for (auto node = tree.order.rbegin(); node != tree.order.rend(); ++node) {
        if (!heap.is_block(*node) || names.is_typed(*node)) continue;
        total += heap.amount(*node).size;
        untyped[*node] += heap.amount(*node).size;
        const Node parent = tree.parent[*node];
        if (parent != none && heap.is_block(parent) && !names.is_typed(parent))
            untyped[parent] += std::exchange(untyped[*node], 0);
    }

    struct Tally {
        uint64_t bytes = 0;
        Node holder = none, block = none;
    };
    std::map<std::pair<KindId, PathId>, Tally> fields;
    Tally most;
    for (Node holder = 0; holder < heap.node_count(); holder++) {
        heap.graph().for_edges_from(holder, [&](Edge edge, Node block) {
            if (untyped[block] == 0 || tree.parent[block] != holder || !names.via_is_field(holder, edge))
                return;
            Tally& field = fields[{names.kind_of(holder), PathId{typing.labels[edge].path}}];
            field = {field.bytes + std::exchange(untyped[block], 0), holder, block};
            if (field.bytes > most.bytes) most = field;
        });
    }
    return most.bytes > total / 4 ? name_of_field(heap, names, most.holder, most.block) : "";
}

}  // namespace mi
