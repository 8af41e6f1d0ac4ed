// What is known of the wait that a thread is in. An interposer describes the wait, and the signal handlers
// that run during it, ours and the program's, record that they have.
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
    // No interposer is involved, so our handler has to work out which call it has interrupted.
    handler,
    // Our handler, which knows that glibc waits on a futex.
    handler_of_futex,
    interposer,
};

struct CurrentWait {
    Resumer resumer = Resumer::handler;
    const sigset_t* mask = nullptr;   // that the call waits under, if it takes one
    bool was_disturbed = false;       // by a handler of ours, or by the helper's ptrace
    bool was_cut_short = false;       // by one of those; otherwise the kernel may have gone on with the call
    bool was_ended = false;           // by a handler of the program's
    bool restarts = false;            // a handler with SA_RESTART does not end the repeated call
    int64_t began = 0;                // an interposed call on a descriptor, on the coarse clock
    system::SignalSet held_back = 0;  // of `mask`, blocked by us until the call ends
    int64_t deadline = 0;             // of a call that is repeated in place

    std::optional<system::SignalSet> read_mask() const {
        const uintptr_t address = system::address_of(mask);
        return system::is_readable(address) ? std::optional(system::word_at(address)) : std::nullopt;
    }

    // An interruption gives the thread its own mask back, which would let in the signals that only the call
    // blocks. Returns the mask that it gets instead.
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

// How many handlers of the program's have run on this thread that would end a wait.
inline constinit thread_local uint32_t ending_handlers = 0;

// When a thread of this process was last disturbed, on CLOCK_MONOTONIC; 0 for never.
inline constinit std::atomic<int64_t> last_disturbance{0};

inline void note_disturbance() { last_disturbance = system::now_ns(); }
inline bool has_disturbed_threads() { return last_disturbance.load(std::memory_order_relaxed) != 0; }

// The kernel may wake one thread for our signal and give the signal to another, which leaves no trace on the
// first. Finding that out takes system calls that a seccomp filter may forbid, so it is not tried before the
// first snapshot.
inline bool may_be_woken_idly() { return __libc_single_threaded == 0 && has_disturbed_threads(); }

// A handler may wait too, so the outer wait's state is put back. Nothing points at this object, so a longjmp
// past it does no harm.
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
