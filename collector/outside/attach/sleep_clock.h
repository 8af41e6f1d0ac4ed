// Measures how long a thread has been asleep. The kernel does not tell when a call began, but /proc/TID/sched
// has the time at which the thread last ran. That time is on a per-processor clock that leaves out interrupts
// and time stolen by a hypervisor, so the result can only be too small.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

namespace mi::attach {

struct Sleep {
    std::optional<int64_t> length;  // in nanoseconds
    uint64_t number = 0;            // how often the thread has gone to sleep
};

class SleepClock {
public:
    Sleep sleep_of(pid_t thread);
    static uint64_t count_sleeps(pid_t thread);
    // In nanoseconds, on its processor's clock. Empty if the kernel does not tell.
    static std::optional<int64_t> last_run_of(pid_t thread);

    // Compares the clocks of these threads' processors with ours. They drift apart, so call it for each stop.
    void calibrate(const std::vector<pid_t>& threads);

private:
    std::optional<int64_t> lag_of(pid_t thread);

    // How far each processor's clock lags behind CLOCK_MONOTONIC.
    std::map<uint64_t, std::optional<int64_t>> lags_;
};

}  // namespace mi::attach
