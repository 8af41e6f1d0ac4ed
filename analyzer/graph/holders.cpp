// The same roots reach a node and its dominator, so only the top nodes of the dominator tree need an answer,
// and an edge between two of their subtrees always ends at a top node. Sets of roots flow along those edges,
// through the strong components in topological order, so that each edge is used once.
#include "graph/holders.h"

#include "graph/components.h"

namespace mi {

Holders find_holders(const Graph& graph, const DominatorTree& tree, std::span<const Node> roots) {
    Holders holders{std::vector<uint32_t>(graph.size(), none), {}, NumberSets(roots.size())};
    std::vector<uint32_t>& top_of = holders.of;  // until the last step
    uint32_t tops = 0;
    Bits is_top(graph.size());
    for (uint32_t position = 0; position < tree.order.size(); tops++) {
        is_top[tree.order[position]] = true;
        for (const uint32_t end = tree.subtree_end[position]; position < end; position++)
            top_of[tree.order[position]] = tops;
    }

    std::vector<std::pair<uint32_t, uint32_t>> links;
    for (Edge edge = 0, source = 0; edge < graph.targets.size(); edge++) {
        const Node target = graph.targets[edge];
        if (!is_top[target] || !graph.counts(edge)) continue;
        while (graph.first[source + 1] <= edge) source++;
        if (top_of[source] != none && top_of[source] != top_of[target])
            links.emplace_back(top_of[source], top_of[target]);
    }
    const OwnedGraph between_tops = build_graph(tops, [&](auto add) {
        for (const auto& [source, target] : links) add(source, target);
    });
    links = {};
    const Components components = strong_components(between_tops.view());
    const OwnedGraph flow = condensed(between_tops.view(), components);

    NumberSets& sets = holders.sets;
    std::vector<NumberSets::Id> reaching(components.count, NumberSets::empty);
    for (uint32_t position = 0; position < roots.size(); position++) {
        NumberSets::Id& set = reaching[components.of[top_of[roots[position]]]];
        set = sets.united(set, sets.single(position));
    }
    for (uint32_t component = components.count; component-- > 0;) {
        flow.view().for_edges_from(component, [&](Edge, uint32_t target) {
            reaching[target] = sets.united(reaching[target], reaching[component]);
        });
    }

    std::vector<uint32_t> holder_of_set(sets.id_bound(), none);
    for (uint32_t& entry : holders.of) {
        if (entry == none) continue;
        const NumberSets::Id set = reaching[components.of[entry]];
        if (set != NumberSets::empty && holder_of_set[set] == none) {
            holder_of_set[set] = static_cast<uint32_t>(holders.roots.size());
            holders.roots.push_back(set);
        }
        entry = holder_of_set[set];
    }
    return holders;
}

}  // namespace mi
