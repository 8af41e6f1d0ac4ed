// Blocking calls that pass no interposer: those that glibc makes for itself, and a library's own `syscall`
// instructions, as in liburing. They are resumed by changing the thread's registers, so that it takes a
// detour or, where that is not needed or not possible, runs the same instruction again.
#pragma once

#include <sys/types.h>
#include <ucontext.h>

#include "waits/current_wait.h"

namespace mi::waits {

// The last thing that a handler of ours does. It may not return. The handler must not have slept with
// nanosleep, poll or a timed futex wait: they overwrite the kernel's record of the interrupted one.
void repeat_interrupted_call(ucontext_t& context);

// For a thread that has just entered a ptrace stop. After the fork, this write would copy a page for each
// thread. `thread_pointer` is 0 if the thread has no thread-local data of ours.
void note_traced_thread(uintptr_t thread_pointer);

// For the same thread, just before the helper lets it go.
void repeat_traced_call(pid_t process, pid_t thread, uintptr_t thread_pointer);

// Whether the thread is about to run a `syscall` instruction for the second time. The kernel arranges that
// for an interrupted call, and so do the two functions above.
bool is_about_to_repeat(const ucontext_t& context);

// Whether a handler would have ended that call, had it found the thread inside.
bool would_end_repeated_call(const ucontext_t& context, bool handler_restarts_calls);

void fail_repeated_call(ucontext_t& context);

// Keeps a later handler of ours from taking an EINTR or a short count that the program has caused for its own
// work.
void keep_result(ucontext_t& context);

}  // namespace mi::waits
