// What the reader refuses. Each limit is far above what the collector writes.
#pragma once

#include <cstddef>
#include <cstdint>

namespace mi::limits {

// One child of <snapshot> with the blanks and comments before it. Its DOM can take 25 times as much.
inline constexpr size_t block_bytes = 4 << 20;
inline constexpr size_t name_bytes = 64 << 10;

// Objects, roots and references are numbered in 32 bits, and each root reference may become a root.
inline constexpr uint64_t objects = 1'000'000'000;
inline constexpr uint64_t references = 2'000'000'000;
inline constexpr uint64_t stack_frames = 500'000'000;
// Modules, classes, threads, gaps, and the frames of one thread.
inline constexpr uint64_t table_entries = 1'000'000;

// No address, size or sum of sizes is larger.
inline constexpr uint64_t address = (uint64_t{1} << 57) - 1;

}  // namespace mi::limits
