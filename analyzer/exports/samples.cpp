#include "exports/samples.h"

#include "queries/kind_paths.h"
#include "queries/top_holders.h"

namespace mi {
namespace {

// Equal frames under one branch are one branch.
class SampleBuilder {
public:
    uint32_t branch(uint32_t parent, const std::string& name, const std::string& location = "") {
        const uint32_t frame = frame_ids_.id_of(name + '\0' + location);
        if (frame == samples.frames.size()) samples.frames.push_back({name, location});
        const auto [entry, is_new] =
            branches_.try_emplace(uint64_t{parent} << 32 | frame, samples.branches.size());
        if (is_new) samples.branches.push_back({parent, frame, {}});
        return entry->second;
    }

    Samples samples;

private:
    NameTable frame_ids_;
    std::unordered_map<uint64_t, uint32_t> branches_;
};

}  // namespace

std::vector<uint32_t> Samples::frames_of(uint32_t branch) const {
    std::vector<uint32_t> list;
    for (; branch != none; branch = branches[branch].parent) list.push_back(branches[branch].frame);
    return list;
}

Samples samples_by_stack(Heap& heap, Names& names, const Bits& nodes) {
    const Snapshot& snapshot = heap.snapshot();
    SampleBuilder builder;
    std::vector<uint32_t> branch_of(snapshot.frames.size(), none);
    for (StackId stack = 1; stack < branch_of.size(); stack++) {
        uint32_t branch = branch_of[snapshot.frames[stack].caller];
        const std::vector<CallFrame>& frames = names.sites().frames_of(stack);
        for (auto frame = frames.rbegin(); frame != frames.rend(); ++frame)
            branch = builder.branch(branch, frame->function, frame->location);
        branch_of[stack] = branch;
    }
    branch_of[0] = builder.branch(none, "(unknown code)");
    for (Node block = 0; block < heap.block_count(); block++) {
        if (nodes[block])
            builder.samples.branches[branch_of[snapshot.objects.stack[block]]].amount += heap.amount(block);
    }
    return std::move(builder.samples);
}

Samples samples_by_path(Heap& heap, Names& names, const Bits& nodes) {
    const DominatorTree& tree = heap.dominators();
    SampleBuilder builder;
    KindPaths paths;
    std::vector<uint32_t> branch_of;                       // by path
    std::unordered_map<uint32_t, KindPaths::Id> start_of;  // by holder, with none for the islands
    std::vector<KindPaths::Id> path_of(heap.node_count(), none);
    for (const Node node : tree.order) {
        if (heap.is_root(node) && !heap.is_field(node)) continue;
        KindPaths::Id above = tree.parent[node] != none ? path_of[tree.parent[node]] : none;
        if (above == none) {
            const uint32_t holder = heap.holders().of[node];
            const auto [start, is_new] = start_of.try_emplace(holder);
            if (is_new) {
                start->second = paths.start();
                branch_of.push_back(
                    builder.branch(none, holder == none ? "(leaked)" : holder_name(heap, names, holder)));
            }
            above = start->second;
        }
        const KindPaths::Id path = path_of[node] = paths.step(above, names.kind_of(node));
        if (path == branch_of.size()) {
            branch_of.push_back(builder.branch(branch_of[above], paths[path].kind != none
                                                                     ? names.kind_name(paths[path].kind)
                                                                     : "deeper objects"));
        }
        if (nodes[node]) builder.samples.branches[branch_of[path]].amount += heap.amount(node);
    }
    return std::move(builder.samples);
}

}  // namespace mi
