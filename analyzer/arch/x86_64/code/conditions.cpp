#include "arch/code/conditions.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <tuple>
#include <utility>

namespace mi::code {
namespace {

using StepId = Trace::StepId;

constexpr size_t most_steps_searched = 8'000'000;

class ConditionFinder {
public:
    ConditionFinder(const Trace& trace, const std::vector<std::vector<Pointer>>& loaded_from, Summary& graph)
        : trace_(trace), graph_(graph), group_of_(graph.nodes.size()), groups_(graph.nodes.size()) {
        group_nodes(loaded_from);
        for (StepId id = 0; id < trace.steps().size(); id++) {
            for (const auto& [node, use] : trace.steps()[id].uses)
                releases_[key_of(node, use)].steps.push_back(id);
            for (const Pointer place : trace.steps()[id].writes)
                written_.emplace(group_of_[place.node], place.offset);
        }
    }

    void run() {
        size_t searched = 0;
        for (StepId id = 0; id < trace_.steps().size() && searched <= most_steps_searched; id++) {
            if (trace_.steps()[id].next.size() > 1) searched += examine(id);
        }
        for (NodeId node = 0; node < graph_.nodes.size(); node++) {
            for (Use& use : graph_.nodes[node].uses) {
                if (!use.may_release()) continue;
                use.condition |= releases_[key_of(node, use)].condition;
                use.condition.is_counted |= searched > most_steps_searched;
            }
        }
    }

private:
    // The nodes that stand for one pointer. Code may load a field many times, and on several paths.
    struct Group {
        std::vector<Pointer> sources;  // whose nodes are groups
        bool is_pointer = false;       // and no number of that size
        std::set<NodeId> above;        // all that it is reached through; filled on first use
    };
    // One way of releasing one group.
    using Key = std::tuple<NodeId, Use::Kind, uint32_t>;
    struct Release {
        std::vector<StepId> steps;
        Condition condition;
    };
    using Sides = std::vector<Trace::Side>;

    Key key_of(NodeId node, const Use& use) const { return {group_of_[node], use.kind, use.detail}; }

    NodeId leader_of(NodeId node) {
        while (group_of_[node] != node) node = group_of_[node] = group_of_[group_of_[node]];
        return node;
    }

    void group_nodes(const std::vector<std::vector<Pointer>>& loaded_from) {
        std::iota(group_of_.begin(), group_of_.end(), 0);
        for (bool has_merged = true; std::exchange(has_merged, false);) {
            std::map<std::pair<NodeId, int32_t>, NodeId> loaded_at;
            for (NodeId node = 0; node < loaded_from.size(); node++) {
                for (const Pointer source : loaded_from[node]) {
                    const NodeId other =
                        loaded_at.try_emplace({leader_of(source.node), source.offset}, node).first->second;
                    if (leader_of(other) == leader_of(node)) continue;
                    group_of_[leader_of(node)] = leader_of(other);
                    has_merged = true;
                }
            }
        }
        for (NodeId node = 0; node < loaded_from.size(); node++) group_of_[node] = leader_of(node);
        for (NodeId node = 0; node < loaded_from.size(); node++) {
            Group& group = groups_[group_of_[node]];
            const PathNode& path = graph_.nodes[node];
            group.is_pointer |=
                !path.loads.empty() || path.has(Use::Kind::freed) || path.has(Use::Kind::virtual_call);
            for (Pointer source : loaded_from[node]) {
                source.node = group_of_[source.node];
                group.sources.push_back(source);
                group_at_[{source.node, source.offset}] = group_of_[node];
            }
        }
    }

    const std::set<NodeId>& above(NodeId group) {
        std::set<NodeId>& found = groups_[group].above;
        if (!found.empty()) return found;
        for (std::vector<NodeId> pending{group}; !pending.empty();) {
            const NodeId next = pending.back();
            pending.pop_back();
            for (const Pointer source : groups_[next].sources) {
                if (found.insert(source.node).second) pending.push_back(source.node);
            }
        }
        return found;
    }

    // The group that a whole word was loaded as.
    std::optional<NodeId> group_in(const Read& read) const {
        const auto found = group_at_.find({read.place.node, read.place.offset});
        return read.size == 8 && found != group_at_.end() ? std::optional(found->second) : std::nullopt;
    }

    static bool decides(const Sides& sides, const Release& release) {
        bool may_release = false, may_skip = false;
        for (const Trace::Side& side : sides) {
            const bool releases =
                std::ranges::any_of(release.steps, [&](StepId id) { return side.reaches[id]; });
            may_release = may_release || releases;
            may_skip = may_skip || (!releases && side.can_leave);
        }
        return may_release && may_skip;
    }

    // Returns the work that it took.
    size_t examine(StepId branch) {
        std::vector<Read> numbers = trace_.tested_at(branch);
        for (Read& read : numbers) read.place.node = group_of_[read.place.node];
        std::erase_if(numbers, [&](const Read& read) {
            const std::optional<NodeId> group = group_in(read);
            return group && groups_[*group].is_pointer;
        });
        if (numbers.empty()) return 0;
        Sides sides;
        for (const StepId side : trace_.steps()[branch].next) sides.push_back(trace_.side_of(branch, side));
        for (auto& [key, release] : releases_) {
            if (!decides(sides, release)) continue;
            for (const Read& number : numbers)
                release.condition |= condition_by(number, std::get<0>(key), sides);
        }
        return sides.size() * trace_.steps().size();
    }

    Condition condition_by(const Read& number, NodeId target, const Sides& sides) {
        const NodeId place = number.place.node;
        if (group_in(number) == target) return {};
        // A number that the function only reads is more likely a tag than a count: it chooses how the target
        // is freed.
        if (place == target || !above(target).contains(place))
            return {.is_counted = number.may_be_changed || (number.size == 0 && place == target) ||
                                  number.place.is_vague || written_.contains({place, number.place.offset})};
        // If the same branch decides whether the enclosing object is freed, it is no guard: an object that
        // survives keeps its fields too.
        const auto end_of_holder = releases_.find({place, Use::Kind::freed, 0});
        if (end_of_holder != releases_.end() && decides(sides, end_of_holder->second)) return {};
        // A number wider than a byte is more likely a length than a flag, if it is in an outer object or
        // beside an array.
        const auto is_beside = [&](Pointer source) {
            return source.node == place && (source.stride == 0 || number.place.stride != 0);
        };
        return {.is_guarded = number.size == 1 || std::ranges::any_of(groups_[target].sources, is_beside)};
    }

    const Trace& trace_;
    Summary& graph_;
    std::vector<NodeId> group_of_;
    std::vector<Group> groups_;  // by leading node
    std::map<std::pair<NodeId, int32_t>, NodeId> group_at_;
    std::set<std::pair<NodeId, int32_t>> written_;  // by group and offset
    std::map<Key, Release> releases_;
};

}  // namespace

void find_conditions(const Trace& trace, const std::vector<std::vector<Pointer>>& loaded_from,
                     Summary& graph) {
    ConditionFinder(trace, loaded_from, graph).run();
}

}  // namespace mi::code
