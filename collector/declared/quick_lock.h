// A lock for work of a few instructions. Unlike system::Lock it blocks no signals, so no handler may take it.
#pragma once

#include <sys/single_threaded.h>

#include <atomic>

#include "system/kernel.h"

namespace mi::declared {

class QuickLock {
public:
    void lock() {
        int expected = available;
        if (__libc_single_threaded != 0) {
            std::atomic_signal_fence(std::memory_order_seq_cst);
        } else if (!state_.compare_exchange_strong(expected, held, std::memory_order_acquire)) {
            wait();
        }
    }

    void unlock() {
        if (__libc_single_threaded != 0) {
            state_.store(available, std::memory_order_release);
        } else if (state_.exchange(available, std::memory_order_release) == contended) {
            system::wake(state_);
        }
    }

private:
    enum : int { available, held, contended };

    [[gnu::noinline]] void wait() {
        constexpr int spins = 100;
        for (int spin = 0; spin < spins; spin++) {
            int expected = available;
            if (state_.load(std::memory_order_relaxed) == available &&
                state_.compare_exchange_strong(expected, held, std::memory_order_acquire))
                return;
            system::relax();
        }
        while (state_.exchange(contended, std::memory_order_acquire) != available)
            system::wait_while(state_, contended);
    }

    std::atomic<int> state_{available};
};

// Marks the thread as being inside the hooks' tables. It converts to false if the thread already was, as in a
// signal handler that interrupted a hook. The caller must then leave the tables alone.
class Visit {
public:
    Visit() : is_first_(!inside) { set(true); }
    ~Visit() { set(!is_first_); }
    Visit(const Visit&) = delete;
    Visit& operator=(const Visit&) = delete;

    explicit operator bool() const { return is_first_; }

private:
    static void set(bool value) {
        std::atomic_signal_fence(std::memory_order_seq_cst);
        inside = value;
        std::atomic_signal_fence(std::memory_order_seq_cst);
    }

    static inline constinit thread_local bool inside = false;
    bool is_first_;
};

}  // namespace mi::declared
