// A wait on a socket starts again with its whole SO_RCVTIMEO or SO_SNDTIMEO, so under a shorter MI_EVERY it
// would never time out. Nothing tells a repeated call from a new one at the same place. So the call is
// repeated from a detour of ours, which keeps a deadline on the stack; the first snapshot after that deadline
// ends the wait. This is the x86-64 version.
#pragma once

#include <sys/types.h>
#include <sys/user.h>
#include <ucontext.h>

#include <cstdint>

namespace mi::freeze {

// Both are for a thread whose system call `number` has just failed with EINTR, and do nothing unless it was
// on a socket with a timeout. The first returns true if it has set the thread up to repeat the call. The
// second leaves that to the kernel.
bool take_detour(long number, greg_t* registers);
void take_detour(long number, pid_t process, user_regs_struct& registers);

struct Detour {
    long number;
    int64_t deadline;
    uintptr_t return_address;

    bool has_expired() const;
};

// Null unless `pc` follows the detour's system call.
const Detour* detour_at(uintptr_t pc, uintptr_t sp);

}  // namespace mi::freeze
