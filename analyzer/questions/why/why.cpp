// Two breadth-first searches answer for any number of roots and objects. One from all roots gives each
// selected object its shortest path; those with the same root and the same kinds are merged. One backwards
// from the selection gives a shortest path to each root that holds it, for the roots that the first missed.
#include "questions/why/why.h"

#include "heap/prominence.h"
#include "questions/common/kind_paths.h"
#include "questions/common/ranking.h"

namespace mi {
namespace {

struct Candidate {
    Node start = none;
    Node end = none;  // none for a path from the backward search
    Amount like;
    uint64_t like_threads = 0;
};

// Follows `previous` from `node` to the start of its search.
std::vector<Node> walk(const ShortestPaths& search, Node node) {
    std::vector<Node> nodes{node};
    while (search.previous[node] != node) nodes.push_back(node = search.previous[node]);
    return nodes;
}

std::vector<Node> path_from_start(const ShortestPaths& search, Node node) {
    std::vector<Node> nodes = walk(search, node);
    std::ranges::reverse(nodes);
    return nodes;
}

ShortestPaths search_forward(const Heap& heap) {
    std::vector<Node> entries = ranked_roots(heap);
    entries.insert(entries.end(), heap.island_heads().begin(), heap.island_heads().end());
    return shortest_paths(heap.graph(), entries);
}

class PathFinder {
public:
    PathFinder(Heap& heap, Names& names, const Bits& selection)
        : heap_(heap),
          names_(names),
          backward_(shortest_paths(reversed(heap.graph()).view(), members_of(selection))),
          forward_(search_forward(heap)) {
        merge_like_paths(selection);
        Bits has_path(heap.node_count());
        for (const Candidate& candidate : candidates_) has_path[candidate.start] = true;
        std::map<KindId, std::vector<Node>> threads;
        for (const Node root : heap.roots()) {
            if (!leads_to_selection(root) || has_path[root]) continue;
            if (heap.root(root).kind == Root::Kind::thread && !selection[root]) {
                threads[names.kind_of(first_object_from(root))].push_back(root);
            } else {
                candidates_.push_back({root, none, {}});
            }
        }
        for (const auto& [kind, alike] : threads) add_threads(alike);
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
            const std::vector<Node> nodes = candidate.end != none ? path_from_start(forward_, candidate.end)
                                                                  : walk(backward_, candidate.start);
            paths.push_back({steps_along(heap_, names_, nodes), candidate.like, candidate.like_threads});
        }
        return paths;
    }

private:
    Node first_object_from(Node node) const {
        while (heap_.is_root(node) && backward_.previous[node] != node) node = backward_.previous[node];
        return node;
    }

    // A pool's workers would fill the screen with one path.
    void add_threads(const std::vector<Node>& alike) {
        constexpr size_t fewest_to_merge = 3;
        if (alike.size() >= fewest_to_merge)
            return candidates_.push_back({alike[0], none, {}, alike.size() - 1});
        for (const Node thread : alike) candidates_.push_back({thread, none, {}});
    }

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
    answer.island_path_count = finder.count(false);
    return answer;
}

PathsToAll::PathsToAll(Heap& heap, Names& names)
    : heap_(heap), names_(names), search_(search_forward(heap)) {}

std::vector<Step> PathsToAll::steps_to(Node node) const {
    return steps_along(heap_, names_, path_from_start(search_, node));
}

}  // namespace mi
