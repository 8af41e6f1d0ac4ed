#include "code/code_reader.h"

#include "code/walk.h"

namespace mi {
namespace {

constexpr SummaryId unread = 0;
constexpr int deepest_call = 100;
// A question may start to read new callees until it has taken this many steps. Once all questions together
// have taken `most_steps`, each gets only enough for a small function.
constexpr uint64_t steps_per_question = 3'000'000;
constexpr uint64_t most_steps = 20'000'000;
constexpr uint64_t steps_per_late_question = 2000;

}  // namespace

SummaryId CodeReader::summarise(Place function, ArgumentSet followed) {
    const auto key = std::tuple(function.module, function.address, followed);
    if (const auto known = ids_.find(key); known != ids_.end()) return known->second;
    if (depth_ >= deepest_call || is_exhausted()) return unread;
    const SummaryId id = ids_[key] = summaries_.size();
    summaries_.emplace_back();
    depth_++;
    summaries_[id] = finished(Walk(*this, function.module).read_function(function.address, followed), id);
    depth_--;
    return id;
}

Summary CodeReader::finished(Summary graph, std::optional<SummaryId> self, std::vector<Alias> aliases) {
    std::map<SummaryId, NodeId> appended;
    for (NodeId id = 0; id < graph.nodes.size(); id++) {
        std::vector<Use> kept;
        for (const Use use : std::vector(std::move(graph.nodes[id].uses))) {
            const SummaryId callee = use.detail / argument_count;
            const uint32_t argument = use.detail % argument_count;
            if (use.kind != Use::Kind::recursion || (callee != self && summary(callee) == nullptr)) {
                kept.push_back(use);
                continue;
            }
            Alias& alias = aliases.emplace_back(Alias{use.pointer, graph.arguments[argument]});
            alias.pointer.node = id;
            if (callee == self) continue;
            if (!appended.contains(callee)) appended[callee] = graph.append(*summary(callee));
            alias.to = appended[callee] + summary(callee)->arguments[argument];
        }
        graph.nodes[id].uses = std::move(kept);
    }
    spend(graph.nodes.size() + aliases.size());
    return simplified(std::move(graph), aliases);
}

Summary CodeReader::read(const std::vector<std::pair<Callee, int>>& functions) {
    step_limit_ = steps() + (steps() < most_steps ? steps_per_question : steps_per_late_question);
    Summary all{std::vector<PathNode>(2), {0, 1, 1, 1, 1, 1, 1}, {}};
    for (const auto& [callee, argument] : functions) {
        std::vector<Use>& uses = all.nodes[0].uses;
        if (callee.behaviour == Behaviour::has_code) {
            const SummaryId id = summarise(callee.place, 1 << argument);
            uses.push_back({Use::Kind::recursion, recursion_detail(id, argument)});
        } else if (callee.behaviour == Behaviour::frees && argument == 0) {
            uses.push_back({Use::Kind::freed});
        } else if (callee.behaviour != Behaviour::never_returns) {
            uses.push_back({Use::Kind::lost});
        }
    }
    return finished(std::move(all), std::nullopt);
}

}  // namespace mi
