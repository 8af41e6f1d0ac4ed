// The search goes down the dominator tree for as long as a node's memory is mostly that of a few heavy
// children:
//
//     server 95% -> server.db 94% -> dict 60%, expires 34%      the places are server.db[…].dict and
//     server.db[…].expires
#include "questions/summary/places.h"

#include <set>

#include "questions/common/holding_path.h"
#include "questions/common/steps.h"
#include "support/text.h"

namespace mi {
namespace {

class PlaceFinder {
public:
    PlaceFinder(Heap& heap, Names& names, uint64_t live)
        : heap_(heap),
          names_(names),
          tree_(heap.dominators()),
          retained_(heap.retained_sizes()),
          least_(live / 10 + 1) {}

    std::vector<HeavyPlace> find(const TopHolders& holders) {
        std::vector<uint32_t> pending = heavy_among(0, tree_.order.size());
        std::vector<HeavyPlace> places;
        for (const HolderRow& holder : holders.rows) {
            const auto is_its = [&](uint32_t position) {
                return heap_.holders().of[tree_.order[position]] == holder.holder;
            };
            if (holder.held.size >= least_ && std::ranges::none_of(pending, is_its))
                places.push_back({none, holder.name, holder.held.size});
        }
        while (!pending.empty()) {
            const uint32_t position = pending.back();
            pending.pop_back();
            const std::vector<uint32_t> children = heavy_among(position + 1, tree_.subtree_end[position]);
            if (explain(children, tree_.order[position])) {
                pending.insert(pending.end(), children.begin(), children.end());
            } else {
                places.push_back({tree_.order[position], "", retained_[tree_.order[position]]});
            }
        }
        std::ranges::stable_sort(places, std::greater(), &HeavyPlace::size);
        if (places.size() < 2) return places;
        for (HeavyPlace& place : places) {
            if (place.node != none) place.name = name_of(place.node);
        }
        return places;
    }

private:
    // Of the subtrees that fill this range of positions.
    std::vector<uint32_t> heavy_among(uint32_t begin, uint32_t end) const {
        std::vector<uint32_t> heavy;
        for (uint32_t position = begin; position < end; position = tree_.subtree_end[position]) {
            const Node node = tree_.order[position];
            if (retained_[node] >= least_ && heap_.is_live(node)) heavy.push_back(position);
        }
        return heavy;
    }

    // Each must have a field of its own. So a container is one place however few its elements are, and so is
    // a list.
    bool explain(const std::vector<uint32_t>& children, Node parent) {
        uint64_t sum = 0;
        std::set<PathId> fields;
        for (const uint32_t position : children) {
            const Node child = tree_.order[position];
            sum += retained_[child];
            if (heap_.is_field(child)) continue;
            const Edge edge = owning_edge(heap_, parent, child);
            if (edge == none || heap_.typing().label(edge).named == 0 ||
                !fields.insert(heap_.typing().label(edge).path).second)
                return false;
            if (heap_.is_root(parent) ? heap_.typing().view(child).is_part()
                                      : names_.kind_of(child) == names_.kind_of(parent))
                return false;
        }
        return !heap_.typing().view(parent).is_part() && sum >= retained_[parent] / 3 * 2 && sum > 0;
    }

    std::string name_of(Node node) {
        if (heap_.is_root(node)) return names_.name_of(node);
        const std::string path = holding_path(heap_, names_, [node](Node each) { return each == node; }).text;
        const size_t roots = root_count_of(heap_, heap_.holders().of[node]);
        return roots > 1 ? path + " jointly with " + counted(roots - 1, "more root") : path;
    }

    Heap& heap_;
    Names& names_;
    const DominatorTree& tree_;
    const std::vector<uint64_t>& retained_;
    uint64_t least_;
};

}  // namespace

std::vector<HeavyPlace> find_heavy_places(Heap& heap, Names& names, const TopHolders& holders) {
    return PlaceFinder(heap, names, holders.total.size).find(holders);
}

}  // namespace mi
