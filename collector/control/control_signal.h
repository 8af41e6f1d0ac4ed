// The handler for control_signal (see protocol.h). Besides requests from `mi snapshot`, that signal carries
// the timer's ticks, the exit of the copy, requests to park a thread, and a thread's requests to itself.
// Signals that glibc sends are passed on to glibc's handler.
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

// Reinstalls our handler if glibc has replaced it. glibc installs its own when the first thread is created,
// just before it calls calloc for that thread. Our calloc calls this, since threads that glibc starts
// internally pass through no other function of ours.
inline void keep_control_signal() {
    if (detail::glibc_may_take_signal.load(std::memory_order_relaxed) && __libc_single_threaded == 0)
        [[unlikely]] {
        detail::take_back_control_signal();
    }
}

}  // namespace mi::control
