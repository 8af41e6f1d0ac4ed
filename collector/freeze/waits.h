// A signal handler or a ptrace stop ends many waits with EINTR, even under SA_RESTART (signal(7)). A program
// that handles no signal does not expect that, so these functions send the thread back into its wait.
// This is the x86-64 version.
#pragma once

#include <sys/types.h>
#include <ucontext.h>

#include "system/kernel.h"

namespace mi::freeze {

// The last thing that the handler of `signal` does, with all signals still blocked. It may not return.
// `own_signals` are those that the program does not handle itself. The handler must not have slept with
// nanosleep, poll or a timed futex wait: they overwrite the kernel's record of the interrupted one.
void resume_wait(int signal, ucontext_t& context, system::SignalSet own_signals);

// For a thread in a ptrace stop, just before the helper lets it go.
void resume_traced_wait(pid_t thread);

}  // namespace mi::freeze
