#include "system/lock.h"

#include "system/other_process.h"

namespace mi::system {

bool Lock::take(int new_state) {
    // mi-scan fetches another process's memory in a SIGSEGV handler, so that signal must stay unblocked
    // there.
    const SignalSet mask = set_signal_mask(other_process != nullptr ? ~signal_bit(SIGSEGV) : all_signals);
    int expected = available;
    if (state_.compare_exchange_strong(expected, new_state, std::memory_order_acquire)) {
        holders_mask_ = mask;
        return true;
    }
    set_signal_mask(mask);
    return false;
}

bool Lock::try_lock() { return take(held); }

void Lock::lock() {
    if (take(held)) return;
    do {
        int seen = held;
        if (state_.compare_exchange_strong(seen, contended) || seen == contended)
            wait_while(state_, contended);
    } while (!take(contended));
}

void Lock::unlock() {
    const SignalSet mask = holders_mask_;
    // Wake all waiters: a single one could be held up in a signal handler before it wakes the next.
    if (state_.exchange(available, std::memory_order_release) == contended) wake(state_);
    set_signal_mask(mask);
}

}  // namespace mi::system
