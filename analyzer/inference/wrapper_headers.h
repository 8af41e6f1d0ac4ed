// Some wrappers of malloc keep a header at the block's start, and return a later address. The variable that
// receives that address says nothing about what lies at the start.
#pragma once

#include "graph/bits.h"
#include "inference/linked_snapshot.h"

namespace mi {

// By stack: whether most referenced blocks from its innermost call are pointed at only past their start.
Bits stacks_with_headers(const LinkedSnapshot& snapshot);

}  // namespace mi
