// Undoes what a program has set for a large block's pages, with mprotect or madvise, when it frees the block.
// glibc unmaps such a block, so programs need not do that themselves. A guard page at the end of a
// coroutine's stack is an example.
#pragma once

#include "ledger/live_map.h"
#include "system/range.h"

namespace mi::ledger::page_settings {

// For the program's calls. These take no lock, since a signal handler may make such a call.
void note_protection(system::Range pages, int protection);
void note_advice(system::Range pages, int advice);
void note_unmapping(system::Range pages);

// For a slot of at least smallest_unmapped_by_glibc bytes, or the end of one.
void reset(system::Range slot);

}  // namespace mi::ledger::page_settings
