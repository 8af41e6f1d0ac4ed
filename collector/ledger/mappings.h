// Records the program's own mappings. A mapping without a record is still scanned, but has no stack.
#pragma once

#include <optional>

#include "unwind/stack_table.h"

namespace mi::ledger {

// Call this after the system call. A MAP_FIXED mapping inside an earlier one counts as part of the earlier
// one, as when a reservation is committed step by step.
void record_mapping(void* begin, size_t size, unwind::StackId stack, bool is_fixed = false);

// Before the system call: afterwards another thread may have the range. Returns the stack of the mapping, if
// the range lay within one.
std::optional<unwind::StackId> forget_mapping(void* begin, size_t size);

// Whether it lies in jemalloc's memory, and will stay mapped after a free.
bool is_in_lasting_heap(uintptr_t address);

// At start-up: whatever is writable, anonymous and unclaimed by now, the loader has mapped.
void claim_loader_memory();

}  // namespace mi::ledger
