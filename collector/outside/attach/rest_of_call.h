// A stop makes a call that has moved part of its data return a short count. It also makes a wait on a socket
// forget how long it has lasted. These build the calls that finish the work.
#pragma once

#include "arch/attach/spare_code.h"
#include "outside/attach/descriptors.h"

namespace mi::attach {

// For a thread that is leaving a call with a count. Empty if the call would have ended there anyway.
std::optional<RestOfCall> rest_of_call(const Registers& registers, const ProcessMemory& memory,
                                       const Descriptors& descriptors);

// For a call on a socket that takes whatever input there is, the same one with MSG_DONTWAIT. Otherwise empty.
std::optional<waits::Call> input_without_waiting(waits::Call call);

}  // namespace mi::attach
