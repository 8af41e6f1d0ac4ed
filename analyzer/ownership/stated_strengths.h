#pragma once

#include "inference/typing.h"
#include "libraries/described.h"
#include "ownership/reasons.h"

namespace mi {

// Gives the references in a field the strength that the user's --types file states, whatever the evidence
// says. If the field is a container, the strength applies to the pointers in its elements.
void apply_stated_strengths(const LinkedSnapshot& snapshot, const Typing& typing, Types& types,
                            Described& described, std::span<const Variable> variables, Reasons& reasons);

}  // namespace mi
