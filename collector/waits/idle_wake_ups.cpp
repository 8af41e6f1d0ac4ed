#include "waits/idle_wake_ups.h"

namespace mi::waits {

void leave_our_signals_to_others(system::SignalSet mask) {
    // The wait is bounded, since all other threads may block the signal, or it may be meant for this thread
    // alone.
    constexpr int64_t patience = 20 * system::millisecond;
    static constinit std::atomic<size_t> waiting{0};
    const system::SignalSet ours = (system::signal_bit(__SIGRTMIN + 1) | hidden_trigger) & ~mask;
    const auto is_pending = [ours] { return known_threads > 1 && (system::pending_signals() & ours) != 0; };
    if (!is_pending()) return;
    const int64_t end = system::now_ns() + patience;
    waiting++;
    do {
        if (waiting >= known_threads || system::now_ns() > end) break;
        system::nap(50 * system::microsecond);
    } while (is_pending());
    waiting--;
}

}  // namespace mi::waits
