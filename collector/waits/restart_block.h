// nanosleep, poll and timed futex waits keep their deadline in the kernel's restart block, from which
// restart_syscall continues them. Returning from a signal handler erases that block, so our handler restores
// the thread's registers itself instead of returning. If one of the program's handlers runs first, its return
// erases the block and the call fails with EINTR, as it should.
#pragma once

#include <ucontext.h>

namespace mi::waits {

// `context` is at a `syscall` instruction. Returns only if the signal frame lacks the vector registers.
void return_to_restart(const ucontext_t& context);

// If a signal interrupted the last steps of return_to_restart, completes those steps in `context`.
void complete_return_to_restart(ucontext_t& context);

}  // namespace mi::waits
