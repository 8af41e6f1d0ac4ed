#include "questions/common/holding_path.h"

#include "questions/common/steps.h"
#include "support/text.h"

namespace mi {
namespace {

// Returns a shortest path from a root or its field to a wanted object, or an empty one if there is none.
std::vector<Node> search(const Heap& heap, const std::function<bool(Node)>& wanted) {
    std::vector<Node> queue = ranked_roots(heap);
    std::vector<Node> previous(heap.node_count(), none);
    for (const Node root : queue) previous[root] = root;

    Node found = none;
    for (size_t next = 0; next < queue.size() && found == none; next++) {
        heap.graph().for_edges_from(queue[next], [&](Edge, Node target) {
            if (found != none || previous[target] != none) return;
            previous[target] = queue[next];
            queue.push_back(target);
            if (wanted(target)) found = target;
        });
    }
    if (found == none) return {};
    std::vector<Node> nodes{found};
    while (previous[nodes.back()] != nodes.back()) nodes.push_back(previous[nodes.back()]);
    std::ranges::reverse(nodes);
    return nodes;
}

// The positions of the nodes to name. Of a run with the same kind and field only the start is kept, and of a
// long path only the two ends.
std::vector<size_t> telling_steps(const Heap& heap, const std::vector<Node>& nodes, Names& names) {
    // Paths through a runtime's objects are longer, since they include its internal objects. Paths through
    // blocks that have neither a type nor a site tell little.
    const bool is_nameless = heap.snapshot().is_from_outside() && std::ranges::none_of(nodes, [&](Node node) {
                                 return heap.is_block(node) && names.is_typed(node);
                             });
    const size_t kept_at_each_end = heap.has_declarations() ? 6 : is_nameless ? 1 : 4;
    std::vector<size_t> steps;
    PathId field = none;
    for (size_t i = 1, run = 0; i < nodes.size(); i++) {
        const Label label = heap.declaration(nodes[i]) != nullptr
                                ? heap.typing().label(owning_edge(heap, nodes[i - 1], nodes[i]))
                                : Label();
        const bool is_same_field = std::exchange(field, PathId{label.path}) == label.path;
        run = i > 1 && is_same_field && names.kind_of(nodes[i]) == names.kind_of(nodes[i - 1]) ? run + 1 : 0;
        if (run < 2) steps.push_back(i);
    }
    if (steps.size() > 2 * kept_at_each_end)
        steps.erase(steps.begin() + kept_at_each_end, steps.end() - kept_at_each_end);
    return steps;
}

}  // namespace

HoldingPath holding_path(const Heap& heap, Names& names, const std::function<bool(Node)>& wanted) {
    const std::vector<Node> nodes = search(heap, wanted);
    if (nodes.empty()) return {};
    std::vector<std::string> parts{names.root_name(heap.whole_of(nodes[0]))};
    const auto name_of = [&](Node node) {
        return names.is_typed(node) ? names.name_of(node) : Anchors::without_anchor(names.name_of(node));
    };
    size_t last = 0;
    for (const size_t step : telling_steps(heap, nodes, names)) {
        const Node source = nodes[step - 1];
        if (step != last + 1) parts.insert(parts.end(), {"…", name_of(source)});
        last = step;
        const Edge edge = owning_edge(heap, source, nodes[step]);
        const std::string via = via_at(heap, names, nodes, step);
        if (names.via_is_field(source, edge)) {
            const bool is_entry = heap.typing().view(source).role == View::Role::node;
            parts.back() = joined_path(parts.back(), is_entry ? within_entry(via) : via);
            // A mapping is usually a pool, so the field says little about what follows it. Name the mapping.
            if (heap.is_mapping(nodes[step]) && step + 1 < nodes.size())
                parts.push_back(name_of(nodes[step]));
        } else if (heap.is_root(source) && heap.typing().label(edge).path != 0) {
            parts.back() = via.substr(via.starts_with(local_prefix) ? local_prefix.size() : 0);
        } else {
            parts.push_back(name_of(nodes[step]));
        }
    }
    if (last + 1 != nodes.size()) parts.emplace_back("…");
    return {nodes.back(), joined(parts, " → "), parts.size() == 1};
}

}  // namespace mi
