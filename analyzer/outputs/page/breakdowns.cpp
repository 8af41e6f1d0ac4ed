#include "outputs/page/breakdowns.h"

#include "questions/common/folding.h"
#include "questions/top/holders.h"

namespace mi {
namespace {

using Kind = Outline::Kind;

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

Placement add_by_dominator(Heap& heap, Names& names, std::span<const uint64_t> identities, Outline& outline) {
    outline.begin_snapshot();
    Folding folding = fold_dominators(heap, names, [&](Node node) {
        return heap.is_live(node) ? std::optional(heap.holders().of[node]) : std::nullopt;
    });
    Placement placement;
    std::vector<Outline::Id> branch_of(folding.paths.size());
    for (KindPaths::Id path = 0; path < branch_of.size(); path++) {
        const uint32_t holder = folding.group[path];
        branch_of[path] = folding.is_start(path)
                              ? outline.child(Outline::top, Kind::holder, holder_name(heap, names, holder),
                                              identities[holder])
                              : outline.child(branch_of[folding.paths[path].parent],
                                              folding.is_field[path] ? Kind::field : Kind::objects,
                                              folding.name_with_via(path, names));
        if (folding.is_start(path)) placement.holder_at[branch_of[path]] = holder;
    }
    for (Node node = 0; node < heap.node_count(); node++) {
        KindPaths::Id& path = folding.path_of[node];
        if (path == none) continue;
        path = branch_of[path];
        outline.add(path, heap.amount(node), heap.mapped_bytes(node));
    }
    placement.branch_of = std::move(folding.path_of);
    return placement;
}

std::vector<Outline::Id> add_by_caller(Heap& heap, Names& names, Outline& outline) {
    return add_by_caller(live_amounts(heap, [&](Node block) { return heap.snapshot().objects.stack[block]; }),
                         names, outline);
}

std::vector<Outline::Id> add_by_caller(std::span<const Amount> amounts, Names& names, Outline& outline) {
    outline.begin_snapshot();
    std::vector<Outline::Id> branch_of(amounts.size(), none);
    for (StackId stack = 0; stack < amounts.size(); stack++) {
        if (amounts[stack].count == 0) continue;
        const std::vector<CallFrame> frames = names.sites().short_stack(stack, SIZE_MAX);
        Outline::Id branch = Outline::top;
        for (auto frame = frames.rbegin(); frame != frames.rend(); ++frame)
            branch = outline.child(branch, Kind::function, frame->function);
        outline.add(branch, amounts[stack]);
        branch_of[stack] = branch;
    }
    return branch_of;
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
