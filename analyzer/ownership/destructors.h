#pragma once

#include "inference/typing.h"
#include "ownership/reasons.h"

namespace mi {

// Refines the reasons of raw pointers and untyped words according to what the enclosing object's destructor
// does with them, or in C the function that frees it. The edges in `variables` must be those of `snapshot` as
// it is now. `is_claimed` marks the blocks that a container or unique pointer owns; they get no second owner.
// Returns the blocks that have a reference count.
Bits weigh_destructors(const LinkedSnapshot& snapshot, const Typing& typing, Types& types,
                       std::span<const Variable> variables, const Bits& is_claimed, Reasons& reasons);

}  // namespace mi
