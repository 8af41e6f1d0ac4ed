// nanosleep, poll and timed futex waits keep their deadline in the kernel's restart block, from which
// restart_syscall continues them. Returning from a signal handler erases that block, so our handler restores
// the thread by hand. Should one of the program's handlers run first, its return erases the block and the
// call fails with EINTR, as it should.
#pragma once

#include <ucontext.h>

namespace mi::waits {

// `context` is at a `syscall` instruction. Returns only if the signal frame lacks the vector registers.
void return_to_restart(const ucontext_t& context);

// Makes a thread that was caught inside that function look as if it had got to the end.
void complete_return_to_restart(ucontext_t& context);

}  // namespace mi::waits
