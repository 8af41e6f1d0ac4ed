// A chunk of glibc's malloc; see malloc/malloc.c. Its block overlaps the first word of the next chunk:
//
//     | size of the chunk before, if that is free | own size and flags | the block ...
#pragma once

#include "system/range.h"

namespace mi::glibc_heap {

inline constexpr uintptr_t word = sizeof(void*), header_size = 2 * word, chunk_alignment = 16;
inline constexpr uintptr_t smallest_chunk = 32;

struct SizeField {
    uintptr_t bits;

    uintptr_t size() const { return bits & ~uintptr_t{7}; }
    bool is_previous_in_use() const { return (bits & 1) != 0; }
    bool is_mapped() const { return (bits & 2) != 0; }
    bool is_outside_main_arena() const { return (bits & 4) != 0; }
    // A header without a block. One to three of them close a run of chunks that does not end in the top
    // chunk.
    bool is_fencepost() const { return size() == header_size && !is_mapped(); }
};

constexpr uintptr_t aligned_for_chunk(uintptr_t address) {
    return (address + chunk_alignment - 1) & ~(chunk_alignment - 1);
}

// Undoes glibc's safe-linking, which XORs the links in thread caches and fast bins with their own shifted
// address.
constexpr uintptr_t revealed_link(uintptr_t place, uintptr_t stored) { return stored ^ (place >> 12); }

}  // namespace mi::glibc_heap
