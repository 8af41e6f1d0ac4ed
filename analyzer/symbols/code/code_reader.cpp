#include "symbols/code/code_reader.h"

#include "arch/code/walk.h"

namespace mi::code {
namespace {

constexpr SummaryId unread = 0;
constexpr int deepest_call = 100;

Summary with_one_argument() { return {std::vector<PathNode>(2), {0, 1, 1, 1, 1, 1, 1}, {}}; }

}  // namespace

SummaryId CodeReader::summarise(Place function, ArgumentSet followed) {
    const auto key = std::tuple(function.module, function.address, followed);
    if (const auto known = ids_.find(key); known != ids_.end()) return known->second;
    if (depth_ >= deepest_call || flow_.budget().is_exhausted()) return unread;
    const SummaryId id = ids_[key] = summaries_.size();
    summaries_.emplace_back();
    depth_++;
    summaries_[id] = finished(Walk(*this, function.module).read_function(function.address, followed), id);
    depth_--;
    return id;
}

const Summary* CodeReader::summary(SummaryId id) const {
    const std::optional<Summary>& entry = summaries_[id];
    return entry ? &*entry : nullptr;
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
            Alias& alias = aliases.emplace_back(Alias{use.pointer, graph.arguments[argument], use.condition});
            alias.pointer.node = id;
            if (callee == self) continue;
            if (!appended.contains(callee)) appended[callee] = graph.append(*summary(callee));
            alias.to = appended[callee] + summary(callee)->arguments[argument];
        }
        graph.nodes[id].uses = std::move(kept);
    }
    flow_.budget().spend(graph.nodes.size() + aliases.size());
    return simplified(std::move(graph), aliases);
}

Summary CodeReader::read(const std::vector<std::pair<Callee, int>>& functions) {
    Summary all = with_one_argument();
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

Summary CodeReader::read(const std::vector<InlinedCopy>& copies) {
    Summary all = with_one_argument();
    std::vector<Alias> aliases;
    for (const InlinedCopy& copy : copies) {
        if (flow_.budget().is_exhausted()) break;
        const Summary part = Walk(*this, copy.start.module).read_copy(copy);
        aliases.push_back({{}, all.append(part) + part.arguments[0]});
    }
    return finished(std::move(all), std::nullopt, std::move(aliases));
}

}  // namespace mi::code
