#include "questions/summary/untyped_cause.h"

#include <fmt/core.h>

#include "questions/common/ranking.h"
#include "questions/common/steps.h"

namespace mi {
namespace {

// A container's element is named after the field that has the container.
std::string name_of_field(Heap& heap, Names& names, Node holder, Node block) {
    std::string path;
    for (Edge edge = none; (edge = owning_edge(heap, holder, block)) != none;) {
        const View& view = heap.typing().view(holder);
        const std::string& step = heap.typing().path(edge);
        path = joined_path(view.role == View::Role::node ? within_entry(step) : step, path);
        const Node above = heap.dominators().parent[holder];
        if (!view.is_part() || above == none) break;
        block = std::exchange(holder, above);
    }
    return joined_path(names.name_of(heap.whole_of(holder)), path);
}

// Nothing if the stack is all plumbing.
std::optional<Place> place_of_site(const Snapshot& snapshot, Sites& sites, StackId stack) {
    for (; stack != 0; stack = snapshot.frames[stack].caller) {
        const StackFrame& frame = snapshot.frames[stack];
        if (frame.kind == StackFrame::Kind::code &&
            !std::ranges::all_of(sites.frames_at(frame.place), &CallFrame::plumbing))
            return frame.place;
    }
    return std::nullopt;
}

}  // namespace

std::string fault_behind_untyped(Heap& heap, Names& names) {
    constexpr size_t most_stacks = 200;
    const Snapshot& snapshot = heap.snapshot();
    Symbolizer& symbolizer = heap.symbolizer();
    std::vector<uint64_t> by_stack(snapshot.frames.size());
    uint64_t total = 0;
    for (Node block = 0; block < heap.block_count(); block++) {
        if (names.is_typed(block)) continue;
        by_stack[snapshot.objects.stack[block]] += heap.amount(block).size;
        total += heap.amount(block).size;
    }

    // A module may mix units with and without types, so each site is asked.
    struct Fault {
        uint64_t bytes = 0;
        std::string sentence;
    };
    std::vector<Fault> by_module(snapshot.modules.size());
    for (const StackId stack :
         best_of(by_stack.size(), most_stacks, [&](StackId id) { return by_stack[id]; })) {
        const auto place = by_stack[stack] > 0 ? place_of_site(snapshot, names.sites(), stack) : std::nullopt;
        if (!place) continue;
        std::string sentence;
        if (const std::string& problem = symbolizer.problem_of(place->module); !problem.empty()) {
            sentence = fmt::format("Types are lacking because {}.", problem);
        } else if (const std::string cause = symbolizer.why_untyped(*place); !cause.empty()) {
            sentence =
                fmt::format("For more, build {} with -g: {}.", symbolizer.module_name(place->module), cause);
        } else {
            continue;
        }
        Fault& fault = by_module[place->module];
        if (std::exchange(fault.bytes, fault.bytes + by_stack[stack]) == 0) fault.sentence = sentence;
    }
    const auto worst = std::ranges::max_element(by_module, {}, &Fault::bytes);
    if (worst != by_module.end() && worst->bytes > total / 4) return worst->sentence;

    // The program's variables lead to blocks that libraries allocate.
    for (ModuleId module = 0; module < snapshot.modules.size(); module++) {
        if (snapshot.modules[module].main && !symbolizer.problem_of(module).empty())
            return fmt::format("Types are lacking because {}.", symbolizer.problem_of(module));
    }
    return "";
}

std::string field_before_untyped(Heap& heap, Names& names) {
    const Typing& typing = heap.typing();
    if (typing.labels.empty()) return "";
    const DominatorTree& tree = heap.dominators();
    std::vector<uint64_t> untyped(heap.node_count());
    uint64_t total = 0;
    for (auto node = tree.order.rbegin(); node != tree.order.rend(); ++node) {
        if (!heap.is_block(*node) || names.is_typed(*node)) continue;
        total += heap.amount(*node).size;
        untyped[*node] += heap.amount(*node).size;
        const Node parent = tree.parent[*node];
        if (parent != none && heap.is_block(parent) && !names.is_typed(parent))
            untyped[parent] += std::exchange(untyped[*node], 0);
    }

    struct Tally {
        uint64_t bytes = 0;
        Node holder = none, block = none;
    };
    std::map<std::pair<KindId, PathId>, Tally> fields;
    Tally most;
    for (Node holder = 0; holder < heap.node_count(); holder++) {
        heap.graph().for_edges_from(holder, [&](Edge edge, Node block) {
            if (untyped[block] == 0 || tree.parent[block] != holder || !names.via_is_field(holder, edge))
                return;
            Tally& field = fields[{names.kind_of(holder), PathId{typing.labels[edge].path}}];
            field = {field.bytes + std::exchange(untyped[block], 0), holder, block};
            if (field.bytes > most.bytes) most = field;
        });
    }
    return most.bytes > total / 4 ? name_of_field(heap, names, most.holder, most.block) : "";
}

std::string weightiest_class_of_unknown_size(Heap& heap, Names& names, uint64_t heap_size) {
    std::vector<uint64_t> totals(heap.snapshot().classes.size());
    uint64_t most = heap_size / 10;
    Node weightiest = none;
    for (Node block = 0; block < heap.block_count(); block++) {
        const ClassId id = heap.typing().view(block).role == View::Role::untyped ? heap.class_of(block) : 0;
        if (id == 0 || heap.classified().class_sizes[id] != 0 ||
            heap.snapshot().classes[id].vtable.address == 0)
            continue;
        totals[id] += heap.amount(block).size;
        const uint64_t weight = std::max(totals[id], heap.retained_sizes()[block]);
        if (weight < most) continue;
        most = weight;
        weightiest = block;
    }
    return weightiest != none ? names.name_of(weightiest) : "";
}

}  // namespace mi
