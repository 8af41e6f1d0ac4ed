// Collects the wait statuses of mi-scan's children and tracees. Waiting for one of them collects the others
// too, since the kernel reports the exit of a process only once its traced threads have been reaped.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <optional>

namespace mi::attach {

// A traced thread's wait status.
struct Stop {
    enum class Kind : uint8_t {
        ended,
        halted,      // by PTRACE_INTERRUPT
        with_group,  // by SIGSTOP or the like
        for_signal,
        at_call,  // at the entry or the exit of a system call
        cloned,
    };
    explicit Stop(int wait_status);

    Kind kind;
    int signal;
};

class Events {
public:
    // Blocks the signals that would end or stop mi-scan, so that it can always let go of the process first.
    Events();

    // Returns when something may have happened, or after `patience`.
    void wait(int64_t patience);
    // Returns and consumes the newest wait status for `id`, without blocking.
    std::optional<int> take(pid_t id);
    int await(pid_t id);

    // PTRACE_SEIZE waits for a running exec to finish, and the exec waits until we have reaped its traced
    // threads. So this keeps reaping, from a timer signal, while it seizes.
    bool seize(pid_t thread);

    // Whether `mi` has gone or has given up.
    bool is_cancelled();
    // For the work that goes on without `mi`.
    void forget_cancellation();

private:
    void collect();

    static inline Events* seizing_ = nullptr;

    std::map<pid_t, int> statuses_;
    bool is_cancelled_ = false;
};

}  // namespace mi::attach
