// What the allocation functions share.
#pragma once

#include <bit>

#include "ledger/blocks.h"
#include "system/range.h"
#include "unwind/capture.h"

namespace mi::preload {

// Whether the program's malloc is the one in this library. Known from start-up on.
inline constinit bool malloc_is_ours = false;

// A free that returns to this code may mean that a module was unloaded.
inline constinit system::Range loader_code;

// `alignment` is a power of two.
inline int alignment_flags(size_t alignment) { return std::countr_zero(alignment); }

// At start-up: notes which forms of operator new the program has replaced.
void examine_operator_new();

}  // namespace mi::preload
