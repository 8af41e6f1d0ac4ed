// A program may change a large block's pages, as with a guard page at the end of a coroutine's stack, and
// then just free the block: glibc unmaps it. So such pages are marked, and `free` maps fresh ones in their
// place, which ends every change at once.
//
// glibc's realloc keeps such changes at times, when it can use mremap. Ours keeps a block executable, since
// losing that is a crash. Passing on a lock or MADV_DONTFORK where glibc would not could itself do harm.
#pragma once

#include <sys/syscall.h>

#include "ledger/live_map.h"
#include "system/range.h"

namespace mi::ledger::page_settings {

// Each of these takes an address and a size first.
inline constexpr long changing_calls[] = {SYS_mprotect, SYS_pkey_mprotect, SYS_madvise, SYS_mlock,
                                          SYS_mlock2};

// For one of those, after it has been made. It takes no lock, since a signal handler may make such a call.
void note_call(long number, system::Range pages, long argument, bool has_succeeded);
// For pages of the heap that the program has unmapped, or has mapped something else over.
void note_replacement(system::Range pages);
// For a mapping of the program's own, whose addresses the heap may get later.
void note_unmapping(system::Range pages);

// The rest is for slots of at least smallest_unmapped_by_glibc bytes.

bool are_changed(system::Range slot);
bool is_executable(system::Range block);
void make_executable(system::Range part);

// Makes a part of a slot writable, so that the block can be resized or copied.
void unprotect(system::Range part);
// Makes the slot's trailer readable. False if the program's changes have destroyed it.
bool expose_trailer(system::Range slot);
// For the pages that `unused` touches, whose contents are lost.
void reset(system::Range unused);

}  // namespace mi::ledger::page_settings
