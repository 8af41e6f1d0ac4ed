// Stops ("parks") threads in a signal handler. This is the fallback when ptrace is refused: under a debugger,
// Yama or seccomp, or in a process that is not dumpable.
#pragma once

#include <ucontext.h>

#include "freeze/stopper.h"

namespace mi::freeze {

// The value of a queued signal whose handler is to call park().
inline constexpr uint64_t park_request = 1;

// Holds the thread until the snapshot's pause is over. A late request returns at once.
void park(const ucontext_t& context);

// Called by the thread that serves the snapshot, so that threads go on even if the helper is killed.
void open_parking();
void release_parked_threads();

class SignalStopper final : public Stopper {
public:
    SignalStopper(pid_t process, int signal) : process_(process), signal_(signal) {}
    bool ask(pid_t thread) override;
    void collect(FrozenProcess& process) override;

private:
    pid_t process_;
    int signal_;
    const void* newest_collected_ = nullptr;
};

}  // namespace mi::freeze
