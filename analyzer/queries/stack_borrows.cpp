#include "queries/stack_borrows.h"

namespace mi {

std::vector<StackBorrow> stack_borrows_into(const Heap& heap, Names& names, const Bits& objects) {
    std::vector<StackBorrow> borrows;
    for (const Node root : heap.roots()) {
        if (heap.root(root).kind != Root::Kind::thread || objects[root]) continue;
        StackBorrow borrow;
        heap.all_references().for_edges_from(root, [&](Edge edge, Node target) {
            if (!objects[target] || heap.graph().counts(edge)) return;
            if (borrow.words++ == 0) borrow.via = names.via(root, edge);
        });
        if (borrow.words == 0) continue;
        borrow.thread = names.root_name(root);
        borrows.push_back(borrow);
    }
    return borrows;
}

std::vector<StackBorrow> stack_borrows_above(Heap& heap, Names& names, Bits objects) {
    const DominatorTree& tree = heap.dominators();
    for (auto node = tree.order.rbegin(); node != tree.order.rend(); ++node) {
        if (objects[*node] && tree.parent[*node] != none) objects[tree.parent[*node]] = true;
    }
    return stack_borrows_into(heap, names, objects);
}

}  // namespace mi
