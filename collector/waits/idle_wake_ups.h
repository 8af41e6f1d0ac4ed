// Avoids idle wake-ups. For a signal sent to the process, the kernel wakes one thread that does not block it.
// If one of our handlers returns on another thread before the woken one runs, that other thread takes the
// signal. The first was then woken idly: its call fails with EINTR, and no handler runs on it that could
// resume the call. So our handlers delay their return while one of our signals is pending, to let the woken
// thread take it.
#pragma once

#include "system/kernel.h"

namespace mi::waits {

// The signal that takes snapshots, while the program has no handler of its own for it.
inline constinit std::atomic<system::SignalSet> hidden_trigger{0};

// How many threads the last pause found. It is 0 during a pause, when a pending signal is a request for this
// thread to stop and must not be left to others.
inline constinit std::atomic<size_t> known_threads{0};

// Just before a handler of ours returns to a thread whose mask is `mask`.
void leave_our_signals_to_others(system::SignalSet mask);

}  // namespace mi::waits
