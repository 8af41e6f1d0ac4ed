// Chooses which allocations are sampled. Each thread places sampling points at random distances along the
// bytes that it allocates, and a block that covers a point is a sample. The same countdown tells the thread
// when to check the clock. Either event is handled by `look`.
#pragma once

#include <cstdint>

#include "unwind/stack_table.h"

namespace mi::ledger::sampler {

// A block counts as this much longer, so that small ones are not too rare among the samples.
inline constexpr int64_t extra_length = 64;

inline constinit thread_local int64_t until_look = 0;

// For each allocation. If it returns true, `look` must follow.
[[gnu::always_inline]] inline bool is_due(uint64_t size) {
    return (until_look -= static_cast<int64_t>(size) + extra_length) < 0;
}

// Returns whether the block is now in the table of samples.
bool look(uintptr_t block, uint64_t size, unwind::StackId stack);

}  // namespace mi::ledger::sampler
