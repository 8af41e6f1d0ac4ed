// Two breadth-first searches answer for any number of roots and objects. One from all roots gives each
// selected object its shortest path; those with the same root and the same kinds are merged. One backwards
// from the selection gives a shortest path to each root that holds it, for the roots that the first missed.
#include "queries/why.h"

#include "graph/reachability.h"
#include "heap/prominence.h"
#include "queries/kind_paths.h"
#include "queries/ranking.h"

namespace mi {
namespace {

struct Candidate {
    Node start = none;
    Node end = none;  // none for a path from the backward search
    Amount like;
};

// A node that is shown, and how the one before it leads there.
struct Stop {
    Node node;
    std::string via;
    bool via_is_field = false;
    Node field = none;  // of a root: the one that the path leaves by
};

// Follows `previous` from `node` to the start of its search.
std::vector<Node> walk(const ShortestPaths& search, Node node) {
    std::vector<Node> nodes{node};
    while (search.previous[node] != node) nodes.push_back(node = search.previous[node]);
    return nodes;
}

// Of equally short paths, the search keeps the one from the earliest entry. It starts at the roots' fields
// too, since going into one is no step.
std::vector<Node> ranked_entries(const Heap& heap) {
    std::vector<Node> entries(heap.node_count() - heap.first_root());
    std::iota(entries.begin(), entries.end(), heap.first_root());
    std::ranges::stable_sort(entries, std::greater(),
                             [&heap](Node root) { return prominence_of(heap, root); });
    entries.insert(entries.end(), heap.island_heads().begin(), heap.island_heads().end());
    return entries;
}

class PathFinder {
public:
    PathFinder(Heap& heap, Names& names, const Bits& selection)
        : heap_(heap),
          names_(names),
          backward_(shortest_paths(reversed(heap.graph()).view(), members_of(selection))),
          forward_(shortest_paths(heap.graph(), ranked_entries(heap))) {
        merge_like_paths(selection);
        Bits has_path(heap.node_count());
        for (const Candidate& candidate : candidates_) has_path[candidate.start] = true;
        for (const Node root : heap.roots()) {
            if (leads_to_selection(root) && !has_path[root]) candidates_.push_back({root, none, {}});
        }
    }

    bool leads_to_selection(Node node) const { return backward_.previous[node] != none; }

    size_t count(bool live) const {
        return std::ranges::count_if(candidates_,
                                     [&](const Candidate& c) { return heap_.is_live(c.start) == live; });
    }

    std::vector<Path> best_paths(bool live, size_t limit) {
        const auto included = [&](uint32_t i) { return heap_.is_live(candidates_[i].start) == live; };
        const auto score = [&](uint32_t i) {
            const Candidate& candidate = candidates_[i];
            return std::pair(candidate.like.size,
                             live ? prominence_of(heap_, candidate.start) : Prominence{});
        };
        std::vector<Path> paths;
        for (const uint32_t i : best_of(candidates_.size(), limit, included, score)) {
            const Candidate& candidate = candidates_[i];
            const bool is_forward = candidate.end != none;
            std::vector<Node> nodes =
                is_forward ? walk(forward_, candidate.end) : walk(backward_, candidate.start);
            if (is_forward) std::ranges::reverse(nodes);
            paths.push_back({folded(stops_along(nodes)), candidate.like});
        }
        return paths;
    }

private:
    void merge_like_paths(const Bits& selection) {
        KindPaths paths;
        const KindPaths::Id islands = paths.start();
        std::vector<KindPaths::Id> path_of(heap_.node_count(), none);
        std::unordered_map<KindPaths::Id, size_t> candidate_of;
        for (const Node node : forward_.order) {
            if (!leads_to_selection(node)) continue;
            const Node previous = forward_.previous[node];
            path_of[node] = heap_.is_root(node) ? paths.start()
                                                : paths.step(previous == node ? islands : path_of[previous],
                                                             names_.kind_of(node));
            if (!selection[node]) continue;
            const auto [entry, is_new] = candidate_of.try_emplace(path_of[node], candidates_.size());
            if (is_new) candidates_.push_back({none, node, {}});
            candidates_[entry->second].like += heap_.amount(node);
        }
        std::vector<Node>& start_of = path_of;
        for (const Node node : forward_.order) {
            start_of[node] = forward_.previous[node] == node ? node : start_of[forward_.previous[node]];
        }
        for (Candidate& candidate : candidates_) candidate.start = heap_.whole_of(start_of[candidate.end]);
    }

    // A root's fields and a container's parts are no stops, unless the path ends there: they are the way.
    std::vector<Stop> stops_along(const std::vector<Node>& nodes) {
        std::vector<Stop> stops{{nodes.size() > 1 ? heap_.whole_of(nodes[0]) : nodes[0], ""}};
        std::optional<Stop> way;
        for (size_t index = 1; index < nodes.size(); index++) {
            const Node source = nodes[index - 1], node = nodes[index];
            const bool is_last = index + 1 == nodes.size();
            if (heap_.is_field(node) && !is_last) continue;
            const Edge edge = best_edge(source, node);
            const std::string via = heap_.is_field(node) ? "" : names_.via(source, edge);
            if (heap_.is_root(source)) stops[0].field = heap_.is_field(node) ? stops[0].node : source;
            if (!way) {
                way = Stop{node, via, names_.via_is_field(source, edge)};
            } else if (names_.via_is_field(source, edge)) {
                way->via = joined_path(
                    way->via, heap_.typing().view(source).role == View::Role::node ? within_entry(via) : via);
            }
            way->node = node;
            if (is_last || !heap_.typing().view(node).part) stops.push_back(*std::exchange(way, {}));
        }
        return stops;
    }

    // An owner's, if there is one.
    Edge best_edge(Node source, Node node) const {
        Edge best = none;
        heap_.graph().for_edges_from(source, [&](Edge edge, Node target) {
            if (target == node &&
                (best == none || (heap_.typing().label(edge).owns() && !heap_.typing().label(best).owns())))
                best = edge;
        });
        return best;
    }

    Step step_at(const Stop& stop, size_t count) {
        Step step{names_.name_of(stop.node),
                  stop.via,
                  stop.via_is_field,
                  std::nullopt,
                  count,
                  heap_.retained_sizes()[stop.field != none ? stop.field : stop.node]};
        if (!heap_.is_root(stop.node)) step.address = heap_.snapshot().objects.address[stop.node];
        return step;
    }

    // A run of one kind becomes one step. If the path is still long, so does its middle. The ends stay apart.
    std::vector<Step> folded(const std::vector<Stop>& nodes) {
        constexpr size_t kept_at_each_end = 6, shortest_run = 3;
        std::vector<size_t> starts{0};
        for (size_t index = 1; index < nodes.size();) {
            size_t end = index + 1;
            while (end + 1 < nodes.size() &&
                   names_.kind_of(nodes[end].node) == names_.kind_of(nodes[index].node))
                end++;
            starts.push_back(index);
            index = end - index >= shortest_run ? end : index + 1;
        }
        const bool is_long = starts.size() > 2 * kept_at_each_end + 1;
        if (is_long) starts.erase(starts.begin() + kept_at_each_end + 1, starts.end() - kept_at_each_end);
        starts.push_back(nodes.size());

        std::vector<Step> steps;
        for (size_t i = 0; i + 1 < starts.size(); i++)
            steps.push_back(step_at(nodes[starts[i]], starts[i + 1] - starts[i]));
        if (is_long) steps[kept_at_each_end].name = "objects of several kinds";
        return steps;
    }

    Heap& heap_;
    Names& names_;
    ShortestPaths backward_;
    ShortestPaths forward_;
    std::vector<Candidate> candidates_;
};

}  // namespace

Why why(Heap& heap, Names& names, const Bits& selection, size_t limit) {
    Why answer;
    for (Node block = 0; block < heap.block_count(); block++) {
        if (selection[block]) answer.selected += heap.amount(block);
        if (selection[block] && !heap.is_live(block)) answer.leaked += heap.amount(block);
    }
    answer.stack_borrows = stack_borrows_above(heap, names, selection);
    PathFinder finder(heap, names, selection);
    answer.root_count =
        std::ranges::count_if(heap.roots(), [&](Node root) { return finder.leads_to_selection(root); });
    answer.paths = finder.best_paths(true, limit);
    answer.path_count = finder.count(true);
    answer.island_paths = finder.best_paths(false, limit);
    return answer;
}

}  // namespace mi
