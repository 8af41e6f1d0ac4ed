// The program's own mappings. Each function makes the system call and records its effect as one step, and
// returns the kernel's result.
#pragma once

#include <sys/types.h>

#include "unwind/stack_table.h"

namespace mi::ledger {

long map(void* hint, size_t size, int protection, int flags, int descriptor, off_t offset,
         unwind::StackId stack);
long unmap(void* begin, size_t size);
long remap(void* begin, size_t old_size, size_t size, int flags, void* target, unwind::StackId stack);

// At start-up: whatever is writable, anonymous and unclaimed by now, the loader has mapped.
void claim_loader_memory();

}  // namespace mi::ledger
