#include "outputs/exports/samples.h"

#include "questions/common/folding.h"
#include "questions/history/history.h"
#include "questions/top/holders.h"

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

Samples samples_by_stack(Heap& heap, Names& names, const Bits& nodes, bool with_allocated) {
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
    builder.samples.has_allocated = with_allocated && snapshot.history.is_recorded;
    const std::vector<Amount> allocated =
        with_allocated ? amounts_ever_allocated(snapshot) : std::vector<Amount>();
    for (StackId stack = 0; stack < allocated.size(); stack++)
        builder.samples.branches[branch_of[stack]].allocated += allocated[stack];
    return std::move(builder.samples);
}

Samples samples_by_path(Heap& heap, Names& names, const Bits& nodes) {
    const Folding folding = fold_dominators(heap, names, [&](Node node) { return heap.holders().of[node]; });
    SampleBuilder builder;
    std::vector<uint32_t> branch_of(folding.paths.size());
    for (KindPaths::Id path = 0; path < branch_of.size(); path++) {
        const uint32_t holder = folding.group[path];
        branch_of[path] =
            !folding.is_start(path)
                ? builder.branch(branch_of[folding.paths[path].parent], folding.name_with_via(path, names))
                : builder.branch(none, holder == none ? leaked_holder : holder_name(heap, names, holder));
    }
    nodes.for_each(heap.block_count(), [&](Node block) {
        builder.samples.branches[branch_of[folding.path_of[block]]].amount += heap.amount(block);
    });
    return std::move(builder.samples);
}

}  // namespace mi
