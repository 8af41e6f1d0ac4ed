#include "questions/summary/summary.h"

#include "questions/history/history.h"
#include "questions/summary/fragmentation.h"
#include "questions/summary/free_memory.h"
#include "questions/summary/untyped_cause.h"
#include "questions/top/top.h"
#include "symbols/elf/plumbing.h"

namespace mi {
namespace {

// Small blocks do not say whether they are in memory, and the parts are measured one after another. So each
// part gets no more than is left of its whole.
ResidentParts split_resident(const Heap& heap, const Summary& summary) {
    const Snapshot& snapshot = heap.snapshot();
    // By whether they are live, and whether they lie in a heap block.
    uint64_t present[2][2] = {{0, summary.unreachable.size}, {0, summary.live.size}};
    const auto is_in_heap = [&](Node block) {
        return block < snapshot.heap_block_count || heap.declaration(block)->host < snapshot.heap_block_count;
    };
    for (Node block = snapshot.heap_block_count; block < heap.block_count(); block++) {
        present[heap.is_live(block)][true] -= heap.amount(block).size;
        present[heap.is_live(block)][is_in_heap(block)] += heap.amount(block).size;
    }
    for (const UnusualBlock& block : snapshot.unusual_blocks)
        present[heap.is_live(block.id)][is_in_heap(block.id)] -= block.absent;

    const auto take = [](uint64_t& whole, uint64_t wanted) {
        const uint64_t part = std::min(whole, wanted);
        whole -= part;
        return part;
    };
    const ResidentMemory& resident = snapshot.resident;
    ResidentParts parts;
    uint64_t& rest = parts.unexplained = resident.total;
    parts.allocator = take(rest, resident.allocator);
    uint64_t declared = std::min(rest, resident.declared);
    parts.leaked =
        take(parts.allocator, present[false][true]) + take(rest, take(declared, present[false][false]));
    parts.live =
        take(parts.allocator, present[true][true]) + take(rest, take(declared, present[true][false]));
    parts.static_data = take(rest, resident.static_data);
    parts.stacks = take(rest, resident.stacks);
    parts.mappings = take(rest, resident.mappings);
    parts.shared = take(rest, resident.shared);
    parts.profiler = take(rest, resident.profiler);
    parts.files = take(rest, resident.files);
    return parts;
}

AllocatorFigures describe_allocator(const Heap& heap, Names& names, uint64_t unused) {
    const Snapshot& snapshot = heap.snapshot();
    if (snapshot.is_from_outside()) {
        const Arena sum = sum_of(snapshot.arenas);
        return {snapshot.allocator,      kept_by(sum), sum.trimmable, false, snapshot.arenas,
                snapshot.malloc_settings};
    }
    const FreeMemory free = find_free_memory(heap, names, unused);
    return {snapshot.allocator, free.size, free.size - free.pinned, runs_on_glibcs_malloc(snapshot), {}, {}};
}

// Of a node at the top of the dominator tree. `none` if it has no holder.
Node first_root_of(Heap& heap, Node node) {
    if (heap.is_root(node)) return node;
    const uint32_t holder = heap.holders().of[node];
    return holder != none ? roots_of(heap, holder, 1)[0] : none;
}

// Without stacks, a block is put down to the module whose variable holds it, or else to the executable.
std::map<std::string, uint64_t> untyped_by_holding_module(Heap& heap, Names& names) {
    const std::vector<Module>& modules = heap.snapshot().modules;
    const DominatorTree& tree = heap.dominators();
    const auto program =
        static_cast<ModuleId>(std::ranges::find(modules, true, &Module::main) - modules.begin());
    std::vector<uint64_t> bytes(modules.size() + 1);
    ModuleId module = program;
    for (const Node node : tree.order) {
        if (tree.parent[node] == none) {
            const Node first = first_root_of(heap, node);
            module = first != none && heap.root(first).kind == Root::Kind::global ? heap.root(first).owner
                                                                                  : program;
        }
        if (heap.is_block(node) && !names.is_typed(node)) bytes[module] += heap.amount(node).size;
    }
    std::map<std::string, uint64_t> by_module;
    for (module = 0; module < modules.size(); module++)
        by_module[heap.symbolizer().module_name(module)] += bytes[module];
    return by_module;
}

void add_typed_share(Heap& heap, Names& names, Summary& summary) {
    std::map<SiteId, uint64_t> untyped;
    for (Node block = 0; block < heap.block_count(); block++) {
        (names.is_typed(block) ? summary.typed : untyped[names.site_of(block)]) += heap.amount(block).size;
    }
    for (const Pool& pool : heap.snapshot().hooked.pools)
        summary.untyped_in_pools += names.is_typed(pool.id) ? 0 : heap.amount(pool.id).size;
    std::map<std::string, uint64_t> by_module;
    for (const auto& [site, bytes] : untyped) by_module[names.sites().site(site).module] += bytes;
    if (heap.snapshot().is_from_outside()) by_module = untyped_by_holding_module(heap, names);
    uint64_t most = (summary.heap.size - summary.typed) / 4;
    for (ModuleId module = 0; module < heap.snapshot().modules.size(); module++) {
        const std::string name = heap.symbolizer().module_name(module);
        if (is_runtime_module(heap.snapshot().modules[module].path))
            summary.untyped_in_runtime += std::exchange(by_module[name], 0);
        if (by_module[name] <= most || heap.symbolizer().has_debug_info(module)) continue;
        most = by_module[name];
        summary.untyped_module = name;
    }
    summary.unsure_class = weightiest_class_of_unknown_size(heap, names, summary.heap.size);
    if (summary.typed >= summary.heap.size / 10 * 9) return;
    summary.untyped_fault = fault_behind_untyped(heap, names);
    if (summary.untyped_fault.empty() && summary.untyped_module.empty() && !heap.has_declarations())
        summary.untyped_field = field_before_untyped(heap, names);
}

}  // namespace

Summary summarize(Heap& heap, Names& names, size_t holder_limit) {
    Summary summary;
    summary.process = heap.snapshot().process;
    for (Node block = 0; block < heap.block_count(); block++) {
        const Amount amount = heap.amount(block);
        summary.heap += amount;
        (heap.is_live(block) ? summary.live : summary.unreachable) += amount;
        summary.slack += heap.snapshot().allocated_size(block) - amount.size;
    }
    add_typed_share(heap, names, summary);
    summary.processes = heap.snapshot().processes;
    summary.categories = live_categories(heap, names);
    summary.shared_values = find_shared_values(heap);
    for (const Gap& gap : heap.snapshot().gaps) {
        if (gap.kind == Gap::Kind::misuse) summary.misuse[gap.name] += gap.amount;
    }
    summary.resident = heap.snapshot().resident.total;
    summary.doubted = heap.amount(heap.classified().doubted);
    summary.swapped = heap.snapshot().resident.swapped;
    for (const MemoryFile& file : heap.snapshot().memory_files) summary.memory_files += {1, file.size};
    for (const UnjoinedThread& thread : heap.snapshot().unjoined_threads)
        summary.unjoined += {1, thread.resident};
    summary.parts = split_resident(heap, summary);
    summary.allocator = describe_allocator(heap, names, summary.parts.allocator);
    summary.holders = top_holders(heap, names, objects_to_rank(heap, std::nullopt), holder_limit, SIZE_MAX);
    Suspects found = find_suspects(heap, names, summary.holders, summary.parts.allocator);
    summary.suspects = std::move(found.sentences);
    std::ranges::move(sentences_on_history(heap, summary.holders), std::back_inserter(summary.suspects));
    const auto is_large_and_joint = [&](const HolderRow& row) {
        return row.root_count > 1 && row.held.size >= summary.live.size / 4;
    };
    if (heap.snapshot().is_from_outside() && std::ranges::any_of(summary.holders.rows, is_large_and_joint))
        summary.suspects.emplace_back(
            "glibc does not clear blocks, so some roots of a joint holder may have only old pointers to it.");
    summary.accumulation = std::move(found.accumulation);
    return summary;
}

}  // namespace mi
