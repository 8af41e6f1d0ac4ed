// Per-thread state about the blocking call that the thread is in. The interposer describes the call here.
// Signal handlers that run during the call, ours and the program's, record here that they ran. A thread is
// "disturbed" when a snapshot interrupts it, with a signal or with ptrace.
#pragma once

#include <sys/single_threaded.h>

#include <atomic>
#include <csignal>
#include <cstdint>
#include <optional>
#include <utility>

#include "system/kernel.h"

namespace mi::waits {

enum class Resumer : uint8_t {
    // No interposer is involved, so our signal handler must work out which call it interrupted, and resume
    // it.
    handler,
    // Our signal handler resumes the call, and knows that it is a futex wait inside glibc.
    handler_of_futex,
    interposer,
};

struct CurrentWait {
    Resumer resumer = Resumer::handler;
    const sigset_t* mask = nullptr;   // the signal mask that the call waits under, if it takes one
    bool was_disturbed = false;       // one of our signal handlers ran, or the helper used ptrace
    bool was_cut_short = false;       // that also ended the call; if not, the kernel may have continued it
    bool was_ended = false;           // one of the program's signal handlers ended the call
    bool restarts = false;            // a handler with SA_RESTART does not end the repeated call
    int64_t began = 0;                // when an interposed call began; on the coarse clock for a descriptor
    system::SignalSet held_back = 0;  // signals in `mask` that we keep blocked until the call ends
    int64_t deadline = 0;             // of a call that is repeated in place

    std::optional<system::SignalSet> read_mask() const {
        const uintptr_t address = system::address_of(mask);
        return system::is_readable(address) ? std::optional(system::word_at(address)) : std::nullopt;
    }

    // When a call such as ppoll is interrupted, the kernel restores the thread's own mask, which would let in
    // the signals that only the call blocks. This returns a mask that keeps them blocked.
    system::SignalSet hold_back(system::SignalSet own_mask) {
        constexpr system::SignalSet glibcs =
            system::signal_bit(__SIGRTMIN) | system::signal_bit(__SIGRTMIN + 1);
        if (resumer != Resumer::interposer) return own_mask;
        const system::SignalSet added = read_mask().value_or(0) & ~own_mask & ~glibcs;
        held_back |= added;
        return own_mask | added;
    }

    void let_in_held_back() {
        mask = nullptr;
        std::atomic_signal_fence(std::memory_order_seq_cst);
        if (held_back != 0) system::set_signal_mask(held_back, SIG_UNBLOCK);
    }
};

inline constinit thread_local CurrentWait current_wait{};

// Counts the program's signal handlers that have run on this thread and would have ended a blocking call.
inline constinit thread_local uint32_t ending_handlers = 0;

// When a thread of this process was last disturbed, on CLOCK_MONOTONIC; 0 for never.
inline constinit std::atomic<int64_t> last_disturbance{0};

inline void note_disturbance() { last_disturbance = system::now_ns(); }
inline bool has_disturbed_threads() { return last_disturbance.load(std::memory_order_relaxed) != 0; }

// Whether an interrupted call may be due to an idle wake-up (see idle_wake_ups.h), which leaves no trace on
// the woken thread. Checking for one takes system calls that a seccomp filter may forbid, so we do not check
// before the first snapshot.
inline bool may_be_woken_idly() { return __libc_single_threaded == 0 && has_disturbed_threads(); }

// Sets current_wait for the duration of a call. A signal handler may make a blocking call too, so the outer
// call's state is restored afterwards. Nothing points at this object, so a longjmp past it does no harm.
class DescribedWait {
public:
    explicit DescribedWait(Resumer resumer, const sigset_t* mask = nullptr)
        : outer_(std::exchange(current_wait, {resumer, mask})) {
        std::atomic_signal_fence(std::memory_order_seq_cst);
    }
    ~DescribedWait() {
        std::atomic_signal_fence(std::memory_order_seq_cst);
        current_wait = outer_;
    }
    DescribedWait(const DescribedWait&) = delete;
    DescribedWait& operator=(const DescribedWait&) = delete;

private:
    CurrentWait outer_;
};

}  // namespace mi::waits
