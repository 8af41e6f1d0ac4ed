#include "queries/summary.h"

#include "queries/top.h"
#include "symbols/plumbing.h"

namespace mi {
namespace {

// Small blocks do not say whether they are in memory, and the parts are measured one after another. So each
// part gets no more than is left of its whole.
ResidentParts split_resident(const Heap& heap, const Summary& summary) {
    const Snapshot& snapshot = heap.snapshot();
    uint64_t live = summary.live.size, leaked = summary.unreachable.size;
    for (const UnusualBlock& block : snapshot.unusual_blocks)
        (heap.is_live(block.id) ? live : leaked) -= block.absent;

    const auto take = [](uint64_t& whole, uint64_t wanted) {
        const uint64_t part = std::min(whole, wanted);
        whole -= part;
        return part;
    };
    const ResidentMemory& resident = snapshot.resident;
    ResidentParts parts;
    uint64_t& rest = parts.unexplained = resident.total;
    parts.allocator = take(rest, resident.allocator);
    parts.leaked = take(parts.allocator, leaked);
    parts.live = take(parts.allocator, live);
    parts.static_data = take(rest, resident.static_data);
    parts.stacks = take(rest, resident.stacks);
    parts.mappings = take(rest, resident.mappings);
    parts.shared = take(rest, resident.shared);
    parts.profiler = take(rest, resident.profiler);
    parts.files = take(rest, resident.files);
    return parts;
}

void add_typed_share(Heap& heap, Names& names, Summary& summary) {
    std::map<SiteId, uint64_t> untyped;
    for (Node block = 0; block < heap.block_count(); block++) {
        (names.is_typed(block) ? summary.typed : untyped[names.site_of(block)]) += heap.amount(block).size;
    }
    std::map<std::string, uint64_t> by_module;
    for (const auto& [site, bytes] : untyped) by_module[names.sites().site(site).module] += bytes;
    uint64_t most = (summary.heap.size - summary.typed) / 4;
    for (ModuleId module = 0; module < heap.snapshot().modules.size(); module++) {
        const std::string name = heap.symbolizer().module_name(module);
        if (is_runtime_module(heap.snapshot().modules[module].path))
            summary.untyped_in_runtime += std::exchange(by_module[name], 0);
        if (by_module[name] <= most || heap.types().has_debug_info(module)) continue;
        most = by_module[name];
        summary.untyped_module = name;
    }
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
    summary.resident = heap.snapshot().resident.total;
    summary.parts = split_resident(heap, summary);
    summary.holders = top_holders(heap, names, objects_to_rank(heap, std::nullopt), holder_limit);
    Suspects found = find_suspects(heap, names, summary.holders);
    summary.suspects = std::move(found.sentences);
    summary.accumulation = std::move(found.accumulation);
    return summary;
}

}  // namespace mi
