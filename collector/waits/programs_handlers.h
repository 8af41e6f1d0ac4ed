// Wraps ("watches") the program's signal handlers: the kernel calls a stub of ours, which then jumps to the
// handler.
//
// After a snapshot, a thread unblocks signals and goes back into its blocking call, and no system call does
// both atomically. A handler that runs in between would have ended the call without the profiler, but now
// would not. So the stub checks where the thread is, and ends the call itself.
#pragma once

#include <ucontext.h>

#include <csignal>

#include "system/kernel.h"

namespace mi::waits {

// Replaces the action's handler with its stub. A stub belongs to one handler permanently, so the program can
// save, restore and call it like that handler. If all stubs are taken, the action is left unchanged.
void watch(struct sigaction& action);
// The reverse, for an action that has come from the kernel.
void show_unwatched(struct sigaction& action);

// Whether any of `signals` has a handler that was installed without libc. It has no stub, so we cannot tell
// whether it has run.
bool has_unwatched_handler_among(system::SignalSet signals);

// Does a stub's work, for a function of ours that calls the program's handler directly. Returns false if the
// handler must not run, because the signal has been forwarded to the main thread. `installed` is the function
// that the kernel called.
bool before_programs_handler(int signal, siginfo_t& info, ucontext_t& context, uintptr_t installed);

// Resumes the interrupted call. Our handlers call this last, and it might not return; see
// repeat_interrupted_call.
void resume_wait(ucontext_t& context);

}  // namespace mi::waits
