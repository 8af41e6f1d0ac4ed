// Resumes blocking calls that bypass the interposers: those that glibc makes internally, and a library's own
// `syscall` instructions, as in liburing. We change the thread's registers so that it either takes a detour
// through our code (see detour.h), or, where that is not needed or not possible, runs the same instruction
// again.
#pragma once

#include <sys/types.h>
#include <ucontext.h>

#include "waits/current_wait.h"

namespace mi::waits {

// Our signal handlers call this last, and it might not return. The handler must not have slept with
// nanosleep, poll or a timed futex wait, since those overwrite the kernel's restart block for the interrupted
// call.
void repeat_interrupted_call(ucontext_t& context);

// Marks a thread that has just entered a ptrace stop as disturbed. This is done before the fork, since
// afterwards the write would copy one page for each thread. `thread_pointer` is 0 if the thread has no
// thread-local data of ours.
void note_traced_thread(uintptr_t thread_pointer);

// Arranges for that thread's interrupted call to continue. The helper calls this just before it detaches.
void repeat_traced_call(pid_t process, pid_t thread, uintptr_t thread_pointer);

// Whether the thread is about to run a `syscall` instruction for the second time. The kernel arranges that
// for an interrupted call, and so do repeat_interrupted_call and repeat_traced_call.
bool is_about_to_repeat(const ucontext_t& context);

// Whether a signal handler would have ended that call, if the thread had already been inside it.
bool would_end_repeated_call(const ucontext_t& context, bool handler_restarts_calls);

void fail_repeated_call(ucontext_t& context);

// Marks the call's result as final. Otherwise a later handler of ours could mistake an EINTR or short count
// that the program's own signal caused for its own doing, and resume the call.
void keep_result(ucontext_t& context);

}  // namespace mi::waits
