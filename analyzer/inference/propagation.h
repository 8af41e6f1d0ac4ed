#pragma once

#include "inference/typing.h"

namespace mi {

// Types the blocks of `snapshot`, whose references include those of the roots. `slots` must use the paths
// of `typing`, and outlive it.
void find_types(const LinkedSnapshot& snapshot, Types& types, Slots& slots,
                std::span<const Variable> variables, Typing& typing);

}  // namespace mi
