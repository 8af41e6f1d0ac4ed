#include "report/breakdowns.h"

#include "queries/kind_paths.h"
#include "queries/top_holders.h"

namespace mi {
namespace {

using Kind = Outline::Kind;

// Two holders can both be called "server + a + 12 more", so each is known by the names of all its roots.
std::vector<uint64_t> holder_identities(Heap& heap, Names& names) {
    std::vector<uint64_t> of_root, of_holder;
    for (const Node root : heap.roots()) of_root.push_back(std::hash<std::string>()(names.root_name(root)));
    for (const NumberSets::Id roots : heap.holders().roots) {
        uint64_t& identity = of_holder.emplace_back();
        for (const uint32_t root : heap.holders().sets.members(roots)) identity += of_root[root];
    }
    return of_holder;
}

// The live blocks' amounts, by key_of(block).
template <class KeyOf>
std::vector<Amount> live_amounts(const Heap& heap, KeyOf key_of) {
    std::vector<Amount> amounts;
    for (Node block = 0; block < heap.block_count(); block++) {
        if (!heap.is_live(block)) continue;
        const size_t key = key_of(block);
        if (key >= amounts.size()) amounts.resize(key + 1);
        amounts[key] += heap.amount(block);
    }
    return amounts;
}

}  // namespace

std::vector<Outline::Id> add_by_dominator(Heap& heap, Names& names, Outline& outline) {
    outline.begin_snapshot();
    const DominatorTree& tree = heap.dominators();
    const std::vector<uint64_t> identities = holder_identities(heap, names);
    KindPaths paths;
    std::vector<Outline::Id> branch_of_path;
    std::vector<KindPaths::Id> path_of(heap.node_count(), none), path_of_holder(identities.size(), none);
    const auto start_of = [&](uint32_t holder) {
        if (path_of_holder[holder] == none) {
            path_of_holder[holder] = paths.start();
            branch_of_path.push_back(outline.child(Outline::top, Kind::holder,
                                                   holder_name(heap, names, holder), identities[holder]));
        }
        return path_of_holder[holder];
    };

    for (const Node node : tree.order) {
        const bool is_field = heap.is_field(node) && heap.retained_sizes()[node] > 0;
        if (!heap.is_live(node) || (heap.is_root(node) && !is_field)) continue;
        KindPaths::Id above = tree.parent[node] != none ? path_of[tree.parent[node]] : none;
        if (above == none) above = start_of(heap.holders().of[node]);
        const KindPaths::Id path = path_of[node] = paths.step(above, names.kind_of(node));
        if (path == branch_of_path.size()) {
            const KindId kind = paths[path].kind;
            branch_of_path.push_back(outline.child(branch_of_path[above],
                                                   is_field ? Kind::field : Kind::objects,
                                                   kind == none ? "deeper objects" : names.kind_name(kind)));
        }
        outline.add(branch_of_path[path], heap.amount(node),
                    heap.is_mapping(node) ? heap.snapshot().mapping(node).resident : 0);
    }
    for (KindPaths::Id& path : path_of) path = path == none ? none : branch_of_path[path];
    return path_of;
}

void add_by_caller(Heap& heap, Names& names, Outline& outline) {
    outline.begin_snapshot();
    const std::vector<Amount> amounts =
        live_amounts(heap, [&](Node block) { return heap.snapshot().objects.stack[block]; });
    for (StackId stack = 0; stack < amounts.size(); stack++) {
        if (amounts[stack].count == 0) continue;
        const std::vector<CallFrame> frames = names.sites().short_stack(stack, SIZE_MAX);
        Outline::Id branch = Outline::top;
        for (auto frame = frames.rbegin(); frame != frames.rend(); ++frame)
            branch = outline.child(branch, Kind::function, frame->function);
        outline.add(branch, amounts[stack]);
    }
}

void add_by_kind(Heap& heap, Names& names, Outline& outline) {
    outline.begin_snapshot();
    const std::vector<Amount> amounts = live_amounts(heap, [&](Node block) { return names.kind_of(block); });
    for (KindId kind = 0; kind < amounts.size(); kind++) {
        if (amounts[kind].count > 0)
            outline.add(outline.child(Outline::top, Kind::objects, names.kind_name(kind)), amounts[kind]);
    }
}

}  // namespace mi
