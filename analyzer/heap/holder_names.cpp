#include "heap/holder_names.h"

#include "support/text.h"

namespace mi {

std::vector<Node> roots_of(Heap& heap, uint32_t holder, size_t most) {
    std::vector<Node> roots = heap.holders().sets.members(heap.holders().roots[holder], most);
    for (Node& root : roots) root = heap.roots()[root];
    return roots;
}

size_t root_count_of(Heap& heap, uint32_t holder) {
    return heap.holders().sets.size(heap.holders().roots[holder]);
}

std::string holder_name(Heap& heap, Names& names, uint32_t holder) {
    const size_t count = root_count_of(heap, holder);
    std::vector<std::string> words;
    for (const Node root : roots_of(heap, holder, count <= most_named_roots ? count : most_named_roots - 1))
        words.push_back(names.root_name(root));
    if (words.size() < count) words.push_back(with_commas(count - words.size()) + " more");
    return joined(words, " + ");
}

}  // namespace mi
