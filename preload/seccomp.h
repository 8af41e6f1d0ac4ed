#pragma once

namespace mi::preload {

// For a prctl or seccomp call that the program is about to make; it does nothing for any other.
void note_call_that_may_sandbox(long number, long a, long b, long c);

}  // namespace mi::preload
