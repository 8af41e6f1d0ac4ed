#include "questions/summary/categories.h"

namespace mi {

std::vector<Category> live_categories(const Heap& heap, const Names& names) {
    if (!heap.has_declarations()) return {};
    std::vector<Category> categories(std::size(category_names));
    for (Node block = 0; block < heap.block_count(); block++) {
        if (!heap.is_live(block)) continue;
        Category& category = categories[names.category_of(block)];
        category.index = names.category_of(block);
        category.amount += heap.amount(block);
        category.used += heap.used_bytes(block);
    }
    std::erase_if(categories, [](const Category& category) { return category.amount.count == 0; });
    return categories;
}

SharedValues find_shared_values(const Heap& heap) {
    SharedValues values;
    if (heap.snapshot().hooked.names.size() == 1) return values;
    Bits has_holder(heap.node_count()), is_shared(heap.node_count());
    for (Node node = 0; node < heap.node_count(); node++) {
        if (!heap.is_live(node)) continue;
        heap.graph().for_edges_from(node, [&](Edge edge, Node target) {
            if (heap.typing().label(edge).hold != Hold::value) return;
            if (has_holder[target]) values.if_written += heap.amount(target).size;
            is_shared[target] = has_holder[target];
            has_holder[target] = true;
        });
    }
    values.shared = heap.amount(is_shared);
    return values;
}

}  // namespace mi
