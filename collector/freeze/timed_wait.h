// The deadline of a wait whose remaining time the kernel forgets when it is interrupted: epoll_wait and
// sigtimedwait. Started again with its whole timeout at every snapshot, such a wait might never end.
#pragma once

#include <cstdint>
#include <ctime>

#include "system/kernel.h"

namespace mi::freeze {

struct TimedWait {
    int64_t deadline;    // on CLOCK_MONOTONIC; 0 for none
    timespec remaining;  // what the system call reads, if it takes a timespec

    void update() { remaining = system::as_timespec(std::max<int64_t>(deadline - system::now_ns(), 0)); }
    // Rounded up, so that the wait does not end early.
    int remaining_ms() const {
        return static_cast<int>(remaining.tv_sec * 1000 +
                                (remaining.tv_nsec + system::millisecond - 1) / system::millisecond);
    }
};

// Set by the interposers around the call.
inline constinit thread_local TimedWait timed_wait{};

}  // namespace mi::freeze
