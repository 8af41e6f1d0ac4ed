// An io_uring_enter that submits and then waits returns the count of its submissions, however the wait has
// ended. It cannot be repeated in place, since that would submit again. So the thread makes a detour, on
// which it only waits, and returns from there with its registers as they were.
#pragma once

#include <ucontext.h>

#include "waits/call.h"

namespace mi::waits {

// Whether `result` leaves open that the wait for completions was interrupted. With nothing to submit, an
// interrupted call returns 0 in place of EINTR if some completions are there, but too few.
bool may_have_left_ring_wait(const Call& call, long result);

// Where to send a thread that has just returned from such a call with a positive count.
uintptr_t ring_detour();

// For a handler of the program's, which ends the wait. False if the thread is not about to wait there.
bool leave_ring_detour(ucontext_t& context);

}  // namespace mi::waits
