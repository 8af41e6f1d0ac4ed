#include "queries/owners.h"

namespace mi {

Owners::Owners(const Heap& heap, Names& names)
    : heap_(heap),
      names_(names),
      edges_(heap.block_count(), none),
      sources_(heap.block_count(), none),
      has_several_(heap.block_count()) {
    const Graph graph = heap.graph();
    for (Node source = 0; source < graph.size(); source++) {
        graph.for_edges_from(source, [&](Edge edge, Node target) {
            if (!heap.is_block(target)) return;
            Edge& known = edges_[target];
            if (known != none) has_several_[target] = true;
            if (known != none && (!heap.typing().label(edge).owns() || heap.typing().label(known).owns()))
                return;
            known = edge;
            sources_[target] = source;
        });
    }
}

// A container's part is no owner to the user: the name goes on from the container's.
uint32_t Owners::id_of(Node block, int depth) {
    constexpr int most_nested_containers = 8;
    const Edge edge = edges_[block];
    if (edge == none) return table_.id_of("");
    const Node source = sources_[block];
    const View& view = heap_.typing().view(source);
    const bool is_inside = view.part && depth < most_nested_containers;
    const Node named = heap_.whole_of(source);
    const uint32_t outer = is_inside ? id_of(source, depth + 1) : names_.kind_of(named);
    const auto [entry, is_new] = known_.try_emplace({is_inside, outer, heap_.typing().label(edge).path});
    if (!is_new) return entry->second;

    const std::string& path = heap_.typing().path(edge);
    if (heap_.is_root(named) && heap_.root(named).kind == Root::Kind::thread && !path.empty())
        return entry->second = table_.id_of(path);
    const std::string start = is_inside ? name(outer) : names_.kind_name(outer);
    const bool is_named = is_inside || heap_.is_root(named) || view.is_typed();
    return entry->second = table_.id_of(
               is_named ? joined_path(start, view.role == View::Role::node ? within_entry(path) : path)
                        : start);
}

}  // namespace mi
