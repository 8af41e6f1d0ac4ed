// An arena with the program's own extent hooks gets its memory from the program: from a mapping, or from a
// static array. While jemalloc has that memory, it is heap. Scanned as a mapping or a variable, it would
// make every block in it hold all the others. So hooks of ours stand in front of the program's, and note
// which memory is lent.
#pragma once

#include "system/regions.h"

namespace mi::ledger::extent_hooks {

// jemalloc's extent_hooks_t.
struct Hooks;

// The hooks to give jemalloc in place of the program's, and the reverse.
Hooks* wrapped(Hooks* programs);
Hooks* unwrapped(Hooks* jemallocs);
bool are_in_use();

// After an arena has been destroyed. The program's hooks may have refused to take their memory back.
void end_loans_to(unsigned arena);

// Whether `pointer` was a block until the program's hook gave it to jemalloc. It then left the ledger, since
// blocks cannot lie within each other, and freeing it does nothing.
bool is_lent_block(const void* pointer);

// A lent region has its arena's number plus one in place of a stack.
inline bool is_lent(const system::Region& region) {
    return region.owner == system::Owner::allocator && region.stack != 0;
}

}  // namespace mi::ledger::extent_hooks
