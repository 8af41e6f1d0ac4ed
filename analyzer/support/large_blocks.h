// The allocator for the large arrays that have an entry for each object. Those that are being worked on get
// anonymous memory, up to a budget. All others lie in unnamed files, so the kernel can evict them and a heap
// may be larger than memory. If no such file can be created, they get anonymous memory too.
#pragma once

#include <cstddef>
#include <cstdint>

namespace mi {

// Smaller blocks come from malloc.
inline constexpr size_t large_block = size_t{2} << 20;

// Sets the budget, which only ever rises.
void expect_objects(uint64_t count);

// These throw std::bad_alloc. A block that grows is assumed to be written only once, and is put in a file.
void* allocate_block(size_t size);
void* grow_block(void* block, size_t old_size, size_t size);
void free_block(void* block) noexcept;

// Frees the budget for the next step. Each block keeps its address. No other thread may be running.
void move_blocks_to_files();

// Maps a part of a file, read-only, over the first `size` bytes of a large block. Returns false if `block` is
// not a large block.
bool map_over_block(void* block, size_t size, int file, uint64_t offset);

}  // namespace mi
