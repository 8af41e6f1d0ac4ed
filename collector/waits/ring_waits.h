// An io_uring_enter that submits and then waits returns the number of submissions, even if its wait was
// interrupted. Repeating the same call would submit again. So the thread is sent through a short piece of
// code that only waits, and then returns with the registers restored.
#pragma once

#include <ucontext.h>

#include "waits/call.h"

namespace mi::waits {

// Whether the wait for completions may have been interrupted, given `result`. With nothing to submit, an
// interrupted call returns 0 rather than EINTR if there are some completions, but too few.
bool may_have_left_ring_wait(const Call& call, long result);

// Where to send a thread that has just returned from such a call with a positive count.
uintptr_t ring_detour();

// Cancels the detour's wait, because one of the program's handlers is running. False if the thread is not
// about to wait there.
bool leave_ring_detour(ucontext_t& context);

}  // namespace mi::waits
