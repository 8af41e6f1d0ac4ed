#pragma once

#include "inference/typing.h"

namespace mi {

// Infers the types of the blocks of `snapshot`, whose references must include those of the roots. `slots`
// must use the path table of `typing`, and outlive it.
void find_types(const LinkedSnapshot& snapshot, Types& types, Slots& slots,
                std::span<const Variable> variables, Typing& typing);

}  // namespace mi
