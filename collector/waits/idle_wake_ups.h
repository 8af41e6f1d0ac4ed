// For a signal to the process, the kernel wakes one thread that does not block it. If a handler of ours
// returns on another thread before that one runs, the other takes the signal. The first is then woken idly:
// its call fails with EINTR, and no handler runs that could resume it. So our handlers leave our signals to
// whoever has been woken for them.
#pragma once

#include "system/kernel.h"

namespace mi::waits {

// The signal that takes snapshots, while the program has no handler of its own for it.
inline constinit std::atomic<system::SignalSet> hidden_trigger{0};

// How many threads the last pause has found. 0 during a pause, when a pending signal asks this thread to
// stop.
inline constinit std::atomic<size_t> known_threads{0};

// Just before a handler of ours returns to a thread whose mask is `mask`.
void leave_our_signals_to_others(system::SignalSet mask);

}  // namespace mi::waits
