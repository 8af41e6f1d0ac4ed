// The program's own mappings. One that has no record is still scanned, and only lacks its stack.
#pragma once

#include <optional>

#include "unwind/stack_table.h"

namespace mi::ledger {

// After the system call. One at a fixed place within an earlier mapping is part of that, as when a
// reservation is committed piece by piece.
void record_mapping(void* begin, size_t size, unwind::StackId stack, bool is_fixed = false);

// Before the system call: afterwards another thread may have the range. Returns the stack of the mapping, if
// the range lay within one.
std::optional<unwind::StackId> forget_mapping(void* begin, size_t size);

// Whether it lies in jemalloc's memory, and will stay mapped after a free.
bool is_in_lasting_heap(uintptr_t address);

// At start-up: whatever is writable, anonymous and unclaimed by now, the loader has mapped.
void claim_loader_memory();

}  // namespace mi::ledger
