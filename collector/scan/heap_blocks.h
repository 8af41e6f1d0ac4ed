// Lists the ledger's live blocks, by rising address, from its map and their trailers.
#pragma once

#include "ledger/trailer.h"
#include "scan/heap_source.h"

namespace mi::scan {

// Each range has the size that the program asked for. Afterwards only the program's blocks are marked live,
// and `ranks` has been counted.
HeapBlocks list_heap_blocks(BlockRanks& ranks, StackMarks& used_stacks);

// Reads a block's trailer. If the program has overwritten it, the record has the slot's whole room as its
// size, and no stack.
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
