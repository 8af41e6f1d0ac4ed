// The program's signal handlers are watched: the kernel calls a stub of ours, which jumps on to the handler.
//
// After a snapshot a thread goes back into its wait, and no system call does that together with unblocking
// signals. A handler that ran just before would have ended the wait in the bare program, and now would not.
// So the stub looks at where the thread is, and ends the wait itself.
#pragma once

#include <ucontext.h>

#include <csignal>

#include "system/kernel.h"

namespace mi::waits {

// Replaces a handler with its stub. A stub stands for one handler for good, so it can be saved, restored and
// called like that handler. With no stub left, the action stays as it is.
void watch(struct sigaction& action);
// The reverse, for an action that has come from the kernel.
void show_unwatched(struct sigaction& action);

// Whether any of `signals` has a handler that was installed past libc, and whose calls therefore leave no
// trace.
bool has_unwatched_handler_among(system::SignalSet signals);

// What a stub does, for a function of ours that calls the program's handler. False if the handler must not
// run, because the signal has been passed on to the main thread. `installed` is what the kernel has called.
bool before_programs_handler(int signal, siginfo_t& info, ucontext_t& context, uintptr_t installed);

// The last thing that a handler of ours does. It may not return; see repeat_interrupted_call.
void resume_wait(ucontext_t& context);

}  // namespace mi::waits
