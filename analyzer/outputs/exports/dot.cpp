// A Graphviz drawing of a selection's neighbourhood: its heaviest members, the way from the roots to them,
// and then what lies next to what is drawn, nearest and heaviest first.
#include <fmt/core.h>

#include <set>

#include "graph/reachability.h"
#include "outputs/exports/formats.h"
#include "questions/common/ranking.h"
#include "support/text.h"

namespace mi {
namespace {

// In a quoted string, a backslash starts an escape and an ampersand an entity.
std::string escaped(const std::string& name) {
    std::string text = printable(name);
    replace_all(text, "\\", "\\\\");
    replace_all(text, "\"", "\\\"");
    replace_all(text, "&", "&amp;");
    return text;
}

std::set<Node> neighbourhood(Heap& heap, const Bits& selection, size_t limit) {
    constexpr size_t most_on_each_side = 6;
    const std::vector<uint64_t>& retained = heap.retained_sizes();
    std::set<Node> drawn;
    std::vector<Node> queue;
    const auto draw = [&](Node node) {
        if (drawn.size() < limit && drawn.insert(node).second) queue.push_back(node);
    };
    const std::vector<Node> members = best_of(
        heap.node_count(), limit / 4 + 1, [&](Node node) { return selection[node]; },
        [&](Node node) { return retained[node]; });
    std::ranges::for_each(members, draw);

    const ShortestPaths from_roots = shortest_paths(heap.graph(), heap.entries());
    for (Node node : members) {
        for (size_t steps = 0; steps < limit / 2 && from_roots.previous[node] != node; steps++) {
            if (drawn.size() < limit) drawn.insert(node = from_roots.previous[node]);
        }
    }
    const OwnedGraph backwards = reversed(heap.graph());
    for (size_t next = 0; next < queue.size() && drawn.size() < limit; next++) {
        for (const Graph& side : {heap.graph(), backwards.view()}) {
            std::vector<Node> others;
            side.for_edges_from(queue[next], [&](Edge, Node other) { others.push_back(other); });
            for (const uint32_t index : best_of(others.size(), most_on_each_side,
                                                [&](uint32_t each) { return retained[others[each]]; }))
                draw(others[index]);
        }
    }
    return drawn;
}

}  // namespace

void write_dot(Heap& heap, Names& names, const Bits& selection, size_t limit, std::FILE* out) {
    const std::set<Node> drawn = neighbourhood(heap, selection, limit);
    fmt::print(out,
               "digraph heap {{\n  rankdir=LR;\n  node [shape=box, fontname=\"sans-serif\"];\n  edge "
               "[fontname=\"sans-serif\"];\n");
    for (const Node node : drawn) {
        const std::string address =
            heap.is_root(node) ? "" : hex_address(heap.snapshot().objects.address[node]) + ", ";
        fmt::print(out, "  n{} [label=\"{}\\n{}retains {}\"{}{}{}];\n", node, escaped(names.name_of(node)),
                   address, human_bytes(heap.retained_sizes()[node]),
                   heap.is_root(node) ? ", shape=ellipse" : "", selection[node] ? ", penwidth=3" : "",
                   heap.is_live(node) ? "" : ", color=red");
    }
    for (const Node node : drawn) {
        // One arrow to each neighbour: the first reference that counts, or else the first.
        std::map<Node, Edge> arrows;
        heap.all_references().for_edges_from(node, [&](Edge edge, Node target) {
            if (!drawn.contains(target)) return;
            Edge& known = arrows.try_emplace(target, edge).first->second;
            if (!heap.graph().counts(known) && heap.graph().counts(edge)) known = edge;
        });
        for (const auto& [target, edge] : arrows) {
            fmt::print(out, "  n{} -> n{} [label=\"{}\"{}];\n", node, target, escaped(names.via(node, edge)),
                       heap.graph().counts(edge) ? "" : ", style=dashed");
        }
    }
    fmt::print(out, "}}\n");
}

}  // namespace mi
