// Hides snapshots from the blocking calls that the program makes through libc.
//
// Stopping a thread ends many calls early, with EINTR or a short count, even under SA_RESTART. The kernel
// tells a signal handler neither which call that was nor when it began. An interposer knows both, however
// glibc implements the call. So it lets glibc make the call, and if nothing but a snapshot interrupted it,
// finishes the call itself: it waits for the remaining time, or transfers the remaining data.
#pragma once

#include "waits/current_wait.h"
#include "waits/timeouts.h"

namespace mi::waits {

enum class Cancellation : uint8_t { acts, is_deferred };

// What has to be known from before the call.
struct Start {
    int64_t time = 0;
    std::optional<int64_t> timeout;  // if the kernel overwrites it
    size_t control_size = 0;         // of recvmsg's buffer, which the kernel overwrites too
};

namespace detail {

[[gnu::always_inline]] inline Start start_of(const Call& call) {
    Start start;
    const TimeoutArgument timeout = timeout_argument(call);
    if (timeout || interruption_of(call.number) == Interruption::of_descriptor) {
        // The coarse clock is several times as quick, and sockets count their timeouts in its ticks.
        timespec now{};
        clock_gettime(timeout ? clock_of(call) : CLOCK_MONOTONIC_COARSE, &now);
        start.time = now.tv_sec * system::second + now.tv_nsec;
    }
    if (timeout.is_updated) start.timeout = read_timeout(call);
    if (call.number == SYS_recvmsg && (message_flags(call) & MSG_WAITALL) != 0 && call.arguments[1] != 0)
        start.control_size = call.pointer<msghdr>(1)->msg_controllen;
    return start;
}

[[gnu::always_inline]] inline bool may_be_short(const Call& call) {
    return current_wait.was_disturbed ||
           (may_be_woken_idly() &&
            (is_output(call.number) || call.number == SYS_io_getevents || call.number == SYS_getrandom ||
             (message_flags(call) & MSG_WAITALL) != 0));
}

long finish(const Call& call, long result, const Start& start, Cancellation cancellation);

}  // namespace detail

// `first_try` calls libc. `call` is a system call that does the same, and `mask` is its signal mask. Results
// are as the kernel gives them: a failure is a negative error number. errno is left as it was.
template <class FirstTry>
[[gnu::always_inline]] inline long make_call(const Call& call, const sigset_t* mask,
                                             Cancellation cancellation, FirstTry first_try) {
    const system::ErrnoKept errno_kept;
    const DescribedWait described(Resumer::interposer, mask);
    const Start start = detail::start_of(call);
    current_wait.began = start.time;
    const int64_t disturbance_before = last_disturbance.load(std::memory_order_relaxed);
    long result = first_try();
    std::atomic_signal_fence(std::memory_order_seq_cst);
    // The kernel may have woken this thread for a signal that another then took.
    if (last_disturbance.load(std::memory_order_relaxed) != disturbance_before)
        current_wait.was_disturbed = true;
    const bool is_count = result > 0 || (result == 0 && call.number == SYS_io_uring_enter);
    if (result == -EINTR || (is_count && detail::may_be_short(call))) [[unlikely]]
        result = detail::finish(call, result, start, cancellation);
    if (mask != nullptr) current_wait.let_in_held_back();
    return result;
}

}  // namespace mi::waits
