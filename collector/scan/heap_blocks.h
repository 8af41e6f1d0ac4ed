// Lists the ledger's live blocks, by rising address, from its map and their trailers.
#pragma once

#include "format/records.h"
#include "ledger/trailer.h"
#include "scan/address_space.h"
#include "scan/block_ranks.h"
#include "unwind/stack_table.h"

namespace mi::scan {

// The stacks that the snapshot needs. Workers may mark at the same time.
class StackMarks {
public:
    bool has(unwind::StackId stack) const { return marks_[stack].load(std::memory_order_relaxed); }

    // With its callers.
    void mark(unwind::StackId stack) {
        for (; stack != unwind::no_stack && !has(stack); stack = unwind::stack_table.caller_of(stack))
            marks_[stack].store(true, std::memory_order_relaxed);
    }

private:
    std::atomic<bool>* marks_ = system::scratch_array<std::atomic<bool>>(unwind::stack_table.end());
};

// Each as far as it was asked for.
struct HeapBlocks {
    ScratchVector<Range> programs, profilers, overhead;
    // Of the program's:
    ScratchVector<format::ObjectId> unsized;
    uint64_t largest = 0;
    size_t overrun_count = 0;
};

// Leaves only the program's blocks live, and `ranks` counted.
HeapBlocks list_heap_blocks(const AddressSpace& space, BlockRanks& ranks, StackMarks& used_stacks);

// A trailer that the program has overwritten gives the whole slot, and no stack.
[[gnu::always_inline]] inline ledger::Record record_of(uintptr_t block, size_t slot,
                                                       bool* overrun = nullptr) {
    const auto record = ledger::trailer::read(block, slot);
    if (record && (record->stack == unwind::no_stack || record->stack >= unwind::overhead_stack ||
                   unwind::stack_table.has(record->stack))) {
        return *record;
    }
    if (overrun != nullptr) *overrun = true;
    return {slot - format::trailer_size, unwind::no_stack, 0};
}

}  // namespace mi::scan
