// The graph is an automaton whose letters are loads, so the textbook steps apply: drop the nodes that lead to
// no use, merge those that behave alike, and make it deterministic with sets of nodes.
#include "symbols/code/summary.h"

#include <algorithm>
#include <map>
#include <optional>

namespace mi::code {
namespace {

constexpr size_t most_nodes = 160;
constexpr size_t most_loads = 1500;
constexpr size_t most_alias_steps = 64;

template <class Item>
void sort_uniquely(std::vector<Item>& items) {
    std::sort(items.begin(), items.end());
    items.erase(std::unique(items.begin(), items.end()), items.end());
}

void resolve_aliases(Summary& summary, const std::vector<Alias>& aliases) {
    std::multimap<NodeId, Alias> by_node;
    for (const Alias& alias : aliases) by_node.emplace(alias.pointer.node, alias);
    std::map<NodeId, PathNode> resolved;
    for (const Alias& first : aliases) {
        const NodeId id = first.pointer.node;
        PathNode& node = resolved.try_emplace(id, summary.nodes[id]).first->second;
        std::vector<Pointer> reached{first.pointer};
        reached[0].node = first.to;
        for (size_t next = 0; next < reached.size(); next++) {
            const Pointer at = reached[next];
            if (next > most_alias_steps) {
                node.uses.push_back({Use::Kind::lost});
                break;
            }
            for (const Link link : summary.nodes[at.node].loads) {
                const Pointer word = at.moved(link.offset, link.stride);
                if (word.stride % 8 != 0) node.uses.push_back({Use::Kind::lost});
                if (word.stride % 8 == 0) node.loads.push_back({word.offset, word.stride, link.node});
            }
            for (Use use : summary.nodes[at.node].uses) {
                if (use.may_release()) use.condition |= first.condition;
                // The walk took the result of a recursive call for vague.
                if (use.kind != Use::Kind::output) node.uses.push_back(use.through(at));
            }
            for (auto [entry, end] = by_node.equal_range(at.node); entry != end; ++entry) {
                Pointer further = at.moved(entry->second.pointer.offset, entry->second.pointer.stride);
                further.node = entry->second.to;
                if (std::ranges::find(reached, further) == reached.end()) reached.push_back(further);
            }
        }
    }
    for (auto& [id, node] : resolved) summary.nodes[id] = std::move(node);
}

void drop_idle_loads(Summary& summary) {
    std::vector<std::vector<NodeId>> parents(summary.nodes.size());
    std::vector<bool> matters(summary.nodes.size());
    std::vector<NodeId> pending;
    for (NodeId id = 0; id < summary.nodes.size(); id++) {
        for (const Link link : summary.nodes[id].loads) parents[link.node].push_back(id);
        if (!summary.nodes[id].uses.empty()) pending.push_back(id);
    }
    while (!pending.empty()) {
        const NodeId id = pending.back();
        pending.pop_back();
        if (!matters[id]) pending.insert(pending.end(), parents[id].begin(), parents[id].end());
        matters[id] = true;
    }
    for (PathNode& node : summary.nodes)
        std::erase_if(node.loads, [&](Link link) { return !matters[link.node]; });
}

// Starts with one group for each list of uses, and splits groups until their members' loads agree.
void merge_alike(Summary& summary) {
    std::vector<NodeId> group(summary.nodes.size());
    std::map<std::vector<Use>, NodeId> by_uses;
    for (NodeId id = 0; id < group.size(); id++) {
        sort_uniquely(summary.nodes[id].uses);
        group[id] = by_uses.try_emplace(summary.nodes[id].uses, by_uses.size()).first->second;
    }
    const auto loads_by_group = [&](NodeId id) {
        std::vector<Link> loads = summary.nodes[id].loads;
        for (Link& link : loads) link.node = group[link.node];
        sort_uniquely(loads);
        return loads;
    };
    size_t count = by_uses.size();
    for (size_t round = 0;; round++) {
        if (round > most_nodes) return;
        std::map<std::pair<NodeId, std::vector<Link>>, NodeId> groups;
        std::vector<NodeId> finer(group.size());
        for (NodeId id = 0; id < group.size(); id++)
            finer[id] = groups.try_emplace({group[id], loads_by_group(id)}, groups.size()).first->second;
        if (groups.size() == count) break;
        count = groups.size();
        group = std::move(finer);
    }
    std::vector<PathNode> merged(count);
    for (NodeId id = 0; id < group.size(); id++)
        merged[group[id]] = {loads_by_group(id), std::move(summary.nodes[id].uses)};
    summary.nodes = std::move(merged);
    for (NodeId& argument : summary.arguments) argument = group[argument];
}

Summary deterministic(const Summary& summary) {
    Summary result{{}, {}, summary.outputs};
    std::map<std::vector<NodeId>, NodeId> ids;
    std::vector<const std::vector<NodeId>*> sets;
    const auto id_of = [&](std::vector<NodeId> set) {
        const auto [entry, is_new] = ids.try_emplace(std::move(set), sets.size());
        if (is_new) sets.push_back(&entry->first);
        return entry->second;
    };
    for (int i = 0; i < argument_count; i++) result.arguments[i] = id_of({summary.arguments[i]});
    size_t load_count = 0;
    for (size_t next = 0; next < sets.size(); next++) {
        PathNode all;
        for (const NodeId id : *sets[next]) {
            const PathNode& part = summary.nodes[id];
            all.loads.insert(all.loads.end(), part.loads.begin(), part.loads.end());
            all.uses.insert(all.uses.end(), part.uses.begin(), part.uses.end());
        }
        PathNode& node = result.nodes.emplace_back(PathNode{{}, std::move(all.uses)});
        if (!all.loads.empty() && (next > most_nodes || load_count > most_loads)) {
            node.uses.push_back({Use::Kind::lost});
            continue;
        }
        sort_uniquely(all.loads);
        for (auto link = all.loads.begin(); link != all.loads.end();) {
            const Link word = *link;
            std::vector<NodeId> targets;
            for (; link != all.loads.end() && link->offset == word.offset && link->stride == word.stride;
                 ++link)
                targets.push_back(link->node);
            node.loads.push_back({word.offset, word.stride, id_of(std::move(targets))});
        }
        load_count += node.loads.size();
    }
    return result;
}

}  // namespace

Use Use::through(Pointer argument) const {
    if (argument.is_vague)
        return {kind == Kind::virtual_call || kind == Kind::callback ? Kind::callback : Kind::lost};
    Use use{kind, detail, argument.moved(pointer.offset, pointer.stride), condition};
    use.pointer.node = 0;
    if (use.pointer.stride == 0 || kind == Kind::recursion) return use;
    if (kind == Kind::freed) return {Kind::freed, 0, {0, false, 1, 0}, condition};
    return {kind == Kind::virtual_call ? Kind::callback : kind};
}

bool PathNode::is_freed() const {
    return std::ranges::any_of(
        uses, [](const Use& use) { return use.kind == Use::Kind::freed && use.pointer.offset <= 0; });
}

bool PathNode::has(Use::Kind kind) const { return std::ranges::find(uses, kind, &Use::kind) != uses.end(); }

Summary Summary::of_unread_code() { return {{PathNode{{}, {{Use::Kind::lost}}}}, {}, {}}; }

NodeId Summary::append(const Summary& other) {
    const NodeId first = nodes.size();
    for (PathNode node : other.nodes) {
        for (Link& link : node.loads) link.node += first;
        std::erase_if(node.uses, [](const Use& use) { return use.kind == Use::Kind::output; });
        nodes.push_back(std::move(node));
    }
    return first;
}

Summary simplified(Summary summary, const std::vector<Alias>& aliases) {
    resolve_aliases(summary, aliases);
    drop_idle_loads(summary);
    merge_alike(summary);
    summary = deterministic(summary);
    merge_alike(summary);
    return summary;
}

}  // namespace mi::code
