// Gives each huge block a mapping of its own, as glibc does, and each large one that grows slowly. The kernel
// can then resize the block without copying it, and without needing address space for two. jemalloc does not
// know these blocks.
#pragma once

#include "ledger/blocks.h"

namespace mi::ledger::own_mappings {

// False in a program that is linked with jemalloc, since it may ask jemalloc about any block.
inline constinit bool are_allowed = true;

inline constexpr size_t huge_block = size_t{32} << 20;

// Whether a new block of this size should get its own mapping. `flags` are those of mallocx.
bool suit(size_t size, int flags);
// The same for a block that grows, or that has such a mapping already.
bool suit_resized(size_t size, int flags);
inline size_t slot_for(size_t size) { return system::page_up(size + format::trailer_size); }
// For a block that is resized. It keeps a few spare pages, in case its size goes up and down.
inline size_t slot_for(size_t size, size_t old_slot) {
    return old_slot - slot_for(size) <= 16 * system::page_size ? old_slot : slot_for(size);
}

// A zeroed slot that is not live yet. False if there is no memory.
Block map(size_t slot);
// The pages of one mapping that is not huge are kept for the next block, until unmap_spare is called.
void unmap(Block dead);
void unmap_spare();

// Resizes the mapping in place. The caller must update the ledger.
bool resize(uintptr_t address, size_t old_slot, size_t slot);

// Moves a live block into a larger slot, with a new record. False if the kernel refuses, as it does when the
// program has changed the protection of some pages.
Block move(Block block, size_t slot, const Record& record);

size_t mapped_bytes();

}  // namespace mi::ledger::own_mappings
