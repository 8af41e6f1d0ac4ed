#pragma once

#include "inference/typing.h"
#include "ownership/reasons.h"

namespace mi {

// Refines the reasons of raw pointers and untyped words by what their holders' destructors, or in C the
// functions that free them, do with them. `variables` name edges of `snapshot` as it is now. The
// blocks that `is_claimed` has, by a container or unique pointer, get no second owner.
// Returns the blocks that have a reference count.
Bits weigh_destructors(const LinkedSnapshot& snapshot, const Typing& typing, Types& types,
                       std::span<const Variable> variables, const Bits& is_claimed, Reasons& reasons);

}  // namespace mi
