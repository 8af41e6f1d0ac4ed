// Changes the size of a block: in place, by remapping its pages, or by copying it. The rules in blocks.h
// apply here too.
#pragma once

#include "ledger/blocks.h"

namespace mi::ledger {

// Resizes without moving if that wastes no memory, or, with `must_stay`, if at all possible.
bool resize_in_place(Block block, size_t size, unwind::StackId stack, bool must_stay = false);

// On failure the block stays as it is.
void* reallocate(Block block, size_t size, int flags, unwind::StackId stack);

}  // namespace mi::ledger
