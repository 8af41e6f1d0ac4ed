// Tracks the memory that a program "lends" to jemalloc. An arena with the program's own extent hooks gets its
// memory from the program, for example from a mapping or a static array. While jemalloc has that memory, it
// must count as heap: scanned as a mapping or a variable, it would make every block in it hold all the
// others. So we wrap the program's hooks, and record which memory is lent.
#pragma once

#include "system/regions.h"

namespace mi::ledger::extent_hooks {

// jemalloc's extent_hooks_t.
struct Hooks;

// The hooks to give jemalloc in place of the program's, and the reverse.
Hooks* wrapped(Hooks* programs);
Hooks* unwrapped(Hooks* jemallocs);
bool are_in_use();

// Ends all loans to an arena that has been destroyed. Some may be left, since the program's hooks can refuse
// to take memory back.
void end_loans_to(unsigned arena);

// Whether `pointer` was a heap block that the program's hook then lent to jemalloc. Blocks cannot nest, so
// such a block is removed from the ledger, and freeing it does nothing.
bool is_lent_block(const void* pointer);

// A lent region has its arena's number plus one in place of a stack.
inline bool is_lent(const system::Region& region) {
    return region.owner == system::Owner::allocator && region.stack != 0;
}

}  // namespace mi::ledger::extent_hooks
