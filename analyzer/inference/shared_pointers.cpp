#include "ownership/shared_pointers.h"

namespace mi {

SharedPointerShapes::SharedPointerShapes(const TypedGraph& graph)
    : graph_(graph), is_control_block_(graph.all().size()), has_control_block_(graph.all().size()) {
    const Typing& typing = graph.typing;
    const Graph all = graph.all();
    if (std::ranges::none_of(typing.views, &View::has_counts)) return;
    for (Node block = 0; block < typing.view_of.size(); block++)
        is_control_block_[block] = typing.view(block).has_counts;
    for (Node source = 0; source < all.size(); source++) {
        all.for_edges_from(source, [&](Edge edge, Node target) {
            const Hold hold = typing.label(edge).hold;
            if ((hold != Hold::shared && hold != Hold::weak) || !starts_one(source, edge)) return;
            const Hold next = typing.label(edge + 1).hold;
            if (next == Hold::counts || next == Hold::weak_counts)
                has_control_block_[all.targets[edge + 1]] = true;
            if (next == Hold::counts) has_control_block_[target] = true;
        });
    }
}

bool SharedPointerShapes::leads_to_control_block(Edge edge) const {
    const References& references = graph_.snapshot.references;
    return is_control_block_[references.target[edge]] && references.into[edge] == 0;
}

bool SharedPointerShapes::starts_one(Node source, Edge edge) const {
    const References& references = graph_.snapshot.references;
    return edge >= references.first[source] && edge + 1 < references.first[source + 1] &&
           leads_to_control_block(edge + 1) && references.from[edge] + word_size == references.from[edge + 1];
}

bool SharedPointerShapes::is_part_of_one(Node source, Edge edge) const {
    return starts_one(source, edge) || (edge > 0 && starts_one(source, edge - 1));
}

// An aliasing shared_ptr may point outside the heap, so its second word can stand alone. But where blocks are
// not cleared, such a word is far more likely to be old.
bool SharedPointerShapes::may_share(Node source, Edge edge) const {
    return !has_control_block_[graph_.all().targets[edge]] || is_part_of_one(source, edge) ||
           (leads_to_control_block(edge) && !graph_.snapshot.is_from_outside());
}

}  // namespace mi
