// A stop makes a call that has moved part of its data return a short count. This builds the call that moves
// the rest.
#pragma once

#include "arch/attach/spare_code.h"
#include "outside/attach/descriptors.h"

namespace mi::attach {

// For a thread that is leaving a call with a count. Empty if the call would have ended there anyway.
std::optional<RestOfCall> rest_of_call(const Registers& registers, const ProcessMemory& memory,
                                       const Descriptors& descriptors);

}  // namespace mi::attach
