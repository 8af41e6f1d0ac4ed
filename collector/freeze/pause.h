// The pause: stop the threads, copy the process, resume. All of it runs in a signal handler, with every
// signal blocked, on the one thread that serves the snapshot.
#pragma once

#include <ucontext.h>

#include <string_view>

#include "freeze/frozen_process.h"
#include "system/message.h"

namespace mi::freeze {

// What ps shows for the helper and the copy.
inline constexpr char process_name[] = "mi-snapshot";

// Stops all other threads and fills `process`. `park_signal` must reach any thread, and its handler must
// honour park_request. On failure, nothing is stopped and `failure` says why.
bool stop_world(const ucontext_t& context, int park_signal, FrozenProcess& process, system::Message& failure);
void resume_world();

// Makes a copy of the process that runs `work` on a stack of its own, with all signals blocked and no
// descriptor but standard error. When it ends, the program gets `exit_signal` in place of SIGCHLD, and only
// a wait with __WCLONE sees it. Returns its id, or a negative error number.
pid_t make_copy(int (*work)(), int exit_signal);

}  // namespace mi::freeze
