// The handler of protocol.h's control_signal. Besides requests from `mi snapshot`, that signal brings the
// timer's ticks, the end of the copy, the order to park, and a thread's calls to itself. What glibc sends is
// passed on to glibc's handler.
#pragma once

#include <sys/single_threaded.h>

#include <atomic>

namespace mi::control {

// At start-up, and after an exec that failed.
void take_control_signal();

// Only glibc handles the signal after this.
void give_control_signal_back();

namespace detail {
inline constinit std::atomic<bool> glibc_may_take_signal{false};
void take_back_control_signal();
}  // namespace detail

// glibc installs its own handler when the first thread is created, just before it calls calloc for that
// thread. Threads that it starts for its own purposes pass no other function of ours.
inline void keep_control_signal() {
    if (detail::glibc_may_take_signal.load(std::memory_order_relaxed) && __libc_single_threaded == 0)
        [[unlikely]] {
        detail::take_back_control_signal();
    }
}

}  // namespace mi::control
