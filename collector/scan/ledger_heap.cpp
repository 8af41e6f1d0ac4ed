#include "scan/ledger_heap.h"

#include "ledger/extent_hooks.h"
#include "ledger/heap_errors.h"
#include "ledger/jemalloc.h"
#include "ledger/other_heaps.h"
#include "scan/heap_blocks.h"
#include "scan/history.h"
#include "system/text.h"

namespace mi::scan {

// A program may lend jemalloc part of a static array, through extent hooks.
ScratchVector<Range> LedgerHeap::parts_of_globals() const {
    ScratchVector<Range> lent;
    system::for_each_piece({0, UINTPTR_MAX}, [&lent](const system::Region& piece) {
        if (ledger::extent_hooks::is_lent(piece)) lent.push_back(piece.range);
    });
    return lent;
}

HeapBlocks LedgerHeap::list_blocks(std::span<const uintptr_t> /*thread_pointers*/, BlockRanks& ranks,
                                   StackMarks& used_stacks) {
    const HeapBlocks blocks = list_heap_blocks(ranks, used_stacks);
    mark_sampled_stacks(used_stacks);
    overrun_count_ = std::ranges::count_if(blocks.unsized, [&](format::ObjectId id) {
        return !space_.is_hidden(blocks.programs[id].end + format::trailer_size - 1);
    });
    return blocks;
}

BlockOrigin LedgerHeap::origin_of(Range block) const {
    const size_t slot = ledger::live_map.find(block.begin)->slot_size(block.begin);
    const ledger::Record record = record_of(block.begin, slot);
    return {slot, record.stack, record.birth};
}

void LedgerHeap::describe(format::MemoryRecord& memory) const {
    memory.slab = ledger::jemalloc::has_usual_options() ? format::long_slab : 0;
}

void LedgerHeap::write_state(const Modules& modules, const uint32_t* file_ids,
                             format::SnapshotWriter& writer) const {
    write_ledgers_history(file_ids, writer);
    if (blind_spot_) writer.gap(*blind_spot_);
    for (const LoadedModule& module : modules.loaded()) {
        const std::string_view name = system::base_name(module.map->l_name);
        if (name != (blind_spot_ ? blind_spot_->name : "") && ledger::other_heaps::is_in_use(*module.map))
            writer.gap({format::GapKind::other_heap, 0, name});
    }
    if (const uint64_t overruns = overrun_count_ + ledger::past_overruns)
        writer.gap({format::GapKind::overrun, overruns});
}

}  // namespace mi::scan
