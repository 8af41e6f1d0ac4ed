#pragma once

#include "inference/typing.h"
#include "ownership/reasons.h"

namespace mi {

// Refines the reasons of raw pointers and untyped words by what their holders' destructors, or in C the
// functions that free them, do with them. `variables` name edges of `snapshot` as it is now.
void weigh_destructors(const LinkedSnapshot& snapshot, const Typing& typing, Types& types,
                       std::span<const Variable> variables, Reasons& reasons);

}  // namespace mi
