#include "questions/common/stack_borrows.h"

namespace mi {

std::vector<StackBorrow> stack_borrows_into(const Heap& heap, Names& names, const Bits& objects) {
    std::vector<StackBorrow> borrows;
    std::map<Node, StackBorrow> by_thread;
    for (Node node = heap.first_root(); node < heap.node_count(); node++) {
        if (heap.root(node).kind != Root::Kind::thread) continue;
        const Node thread = heap.whole_of(node);
        if (objects[thread] || objects[node]) continue;
        heap.all_references().for_edges_from(node, [&](Edge edge, Node target) {
            if (!objects[target] || heap.graph().counts(edge)) return;
            StackBorrow& borrow = by_thread[thread];
            if (borrow.words++ == 0) borrow.via = names.via(node, edge);
        });
    }
    for (auto& [thread, borrow] : by_thread) {
        borrow.thread = names.root_name(thread);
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
