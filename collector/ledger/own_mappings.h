// Huge blocks, which have a mapping each, as with glibc. The kernel can then resize one without copying it,
// and without address space for two. jemalloc knows nothing of them.
#pragma once

#include "ledger/blocks.h"

namespace mi::ledger::own_mappings {

// A program that is linked with jemalloc may ask it about any block.
inline constinit bool are_allowed = true;

// `flags` are those of mallocx.
bool suit(size_t size, int flags);
inline size_t slot_for(size_t size) { return system::page_up(size + format::trailer_size); }

// A zeroed slot that is not live yet. False if there is no memory.
Block map(size_t slot);
void unmap(Block dead);

// Leaves the ledger to the caller.
bool resize(uintptr_t address, size_t old_slot, size_t slot);

// Moves a live block into a larger slot, with a new record. False if the kernel refuses, as it does when the
// program has changed the protection of some pages.
Block move(Block block, size_t slot, const Record& record);

size_t mapped_bytes();

}  // namespace mi::ledger::own_mappings
