// The pause of a snapshot: stop the threads, fork the copy that will write the snapshot, and resume. All of
// it runs in a signal handler, with every signal blocked, on the thread that takes the snapshot.
#pragma once

#include <ucontext.h>

#include <string_view>

#include "freeze/frozen_process.h"
#include "system/message.h"

namespace mi::freeze {

// What ps shows for the helper and the copy.
inline constexpr char process_name[] = "mi-snapshot";
void name_self_and_forbid_core_file();

// Stops all other threads and fills `process`. `park_signal` must reach any thread, and its handler must
// honour park_request. On failure, nothing is stopped and `failure` says why.
bool stop_world(const ucontext_t& context, int park_signal, FrozenProcess& process, system::Message& failure);
void resume_world();

inline constexpr size_t copy_stack_size = size_t{640} << 10;

// Forks a copy of the process that runs `work` on a stack of its own, with all signals blocked and no
// descriptors. When the copy ends, the program gets `exit_signal` instead of SIGCHLD, and only a wait with
// __WCLONE or __WALL sees it. Returns its id, or a negative error number: -EINTR if a SIGSTOP cut the pause
// short.
pid_t make_copy(int (*work)(), int exit_signal);

// For the copy, once it holds none of the program's files. make_copy waits for this.
void let_program_resume();

// Leaves the copy to be reaped. False if it still runs after `patience` nanoseconds.
bool await_end_of_copy(pid_t copy, int64_t patience);

}  // namespace mi::freeze
