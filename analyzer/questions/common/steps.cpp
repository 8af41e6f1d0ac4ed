#include "questions/common/steps.h"

#include "heap/prominence.h"
#include "heap/values/values.h"

namespace mi {
namespace {

constexpr size_t kept_at_each_end = 6;

// The positions of the nodes to show, called stops. A container's parts are skipped unless the path ends
// there.
std::vector<size_t> stops_among(const Heap& heap, std::span<const Node> nodes) {
    std::vector<size_t> stops{0};
    for (size_t index = 1; index < nodes.size(); index++) {
        if (index + 1 == nodes.size() || !heap.typing().view(nodes[index]).part) stops.push_back(index);
    }
    return stops;
}

// The stops at which a step starts. A run of stops of one kind becomes one step, but the first and the last
// stop always have their own.
std::vector<size_t> starts_of_runs(Names& names, std::span<const Node> nodes,
                                   const std::vector<size_t>& stops) {
    constexpr size_t shortest_run = 3;
    const auto kind_at = [&](size_t stop) { return names.kind_of(nodes[stops[stop]]); };
    std::vector<size_t> starts{0};
    for (size_t stop = 1; stop < stops.size();) {
        size_t end = stop + 1;
        while (end + 1 < stops.size() && kind_at(end) == kind_at(stop)) end++;
        starts.push_back(stop);
        stop = end - stop >= shortest_run ? end : stop + 1;
    }
    return starts;
}

Step step_at(Heap& heap, Names& names, Node node) {
    Step step{node, names.name_of(node), "", false, std::nullopt, 1, heap.retained_sizes()[node]};
    if (!heap.is_root(node)) step.address = heap.snapshot().objects.address[node];
    return step;
}

// If the path leaves a root through a field, the step has the root's name and the field's retained size.
Step first_step(Heap& heap, Names& names, std::span<const Node> nodes) {
    Step step = step_at(heap, names, nodes.size() > 1 ? heap.whole_of(nodes[0]) : nodes[0]);
    if (!heap.is_root(nodes.back())) step.retained = heap.retained_sizes()[nodes[0]];
    return step;
}

// `way` leads from one stop to the next.
Step step_by(Heap& heap, Names& names, std::span<const Node> way) {
    Step step = step_at(heap, names, way.back());
    for (size_t index = 1; index < way.size(); index++) {
        const Node source = way[index - 1];
        const Edge edge = owning_edge(heap, source, way[index]);
        const std::string via = heap.is_field(way[index]) ? "" : via_at(heap, names, way, index);
        step.reason = heap.reasons()[edge];
        if (index == 1) {
            step.via = via;
            step.via_is_field = names.via_is_field(source, edge);
        } else if (names.via_is_field(source, edge)) {
            const bool is_entry = heap.typing().view(source).role == View::Role::node;
            step.via = joined_path(step.via, is_entry ? within_entry(via) : via);
        }
    }
    return step;
}

}  // namespace

std::vector<Step> steps_along(Heap& heap, Names& names, std::span<const Node> nodes) {
    while (nodes.size() > 2 && heap.is_field(nodes[1])) nodes = nodes.subspan(1);
    const std::vector<size_t> stops = stops_among(heap, nodes);
    std::vector<size_t> starts = starts_of_runs(names, nodes, stops);
    const bool is_long = starts.size() > 2 * kept_at_each_end + 1;
    if (is_long) starts.erase(starts.begin() + kept_at_each_end + 1, starts.end() - kept_at_each_end);
    starts.push_back(stops.size());

    std::vector<Step> steps{first_step(heap, names, nodes)};
    for (size_t index = 1; index + 1 < starts.size(); index++) {
        const size_t stop = starts[index];
        steps.push_back(step_by(heap, names, nodes.first(stops[stop] + 1).subspan(stops[stop - 1])));
        steps.back().count = starts[index + 1] - stop;
    }
    if (is_long) steps[kept_at_each_end].name = "objects of several kinds";
    return steps;
}

std::vector<Node> ranked_roots(const Heap& heap) {
    std::vector<Node> roots(heap.node_count() - heap.first_root());
    std::iota(roots.begin(), roots.end(), heap.first_root());
    std::ranges::stable_sort(roots, std::greater(), [&heap](Node root) { return prominence_of(heap, root); });
    return roots;
}

std::string via_at(const Heap& heap, Names& names, std::span<const Node> nodes, size_t index) {
    const Node source = nodes[index - 1];
    const Edge edge = owning_edge(heap, source, nodes[index]);
    std::string via = names.via(source, edge);
    const std::string& path = heap.typing().path(edge);
    if (names.values() == nullptr || path.empty() || !via.ends_with(path)) return via;
    size_t part = index;
    while (part + 1 < nodes.size() && heap.typing().view(nodes[part]).role == View::Role::support) part++;
    std::optional<uint64_t> offset;
    if (part + 1 < nodes.size())
        offset = heap.references().from[owning_edge(heap, nodes[part], nodes[part + 1])];
    return via.replace(via.size() - path.size(), path.size(),
                       names.values()->path_with_keys(source, edge, nodes[part], offset));
}

Edge owning_edge(const Heap& heap, Node source, Node target) {
    const Graph graph = heap.graph();
    Edge first = none;
    for (Edge edge = graph.first[source]; edge < graph.first[source + 1]; edge++) {
        if (graph.targets[edge] != target || !graph.counts(edge)) continue;
        if (heap.reasons().strength(edge) == Strength::owning) return edge;
        first = std::min(first, edge);
    }
    return first;
}

}  // namespace mi
