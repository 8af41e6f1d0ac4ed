// Finds the timeout argument of each blocking call. A call that was repeated with its full timeout after
// every snapshot might never end.
#pragma once

#include <optional>

#include "waits/call.h"

namespace mi::waits {

// A timeout that counts from the start of the call. An absolute one needs no care.
struct TimeoutArgument {
    enum class Form : uint8_t { none, milliseconds, timespec, timeval, io_uring };

    Form form = Form::none;
    int index = 0;
    bool is_updated = false;  // the kernel replaces it with the time that is left

    explicit operator bool() const { return form != Form::none; }
};

[[gnu::always_inline]] inline TimeoutArgument timeout_argument(const Call& call) {
    using Form = TimeoutArgument::Form;
    const auto if_given = [&call](Form form, int index, bool is_updated = false) {
        const bool is_given =
            form == Form::milliseconds ? call.integer(index) > 0 : call.arguments[index] != 0;
        return is_given ? TimeoutArgument{form, index, is_updated} : TimeoutArgument{};
    };
    // IORING_ENTER_EXT_ARG, and the flags for an absolute timeout and for one in registered memory.
    constexpr int has_timeout = 1 << 3, is_of_another_kind = 1 << 5 | 1 << 6;
    switch (call.number) {
        case SYS_poll:
            return if_given(Form::milliseconds, 2);
        case SYS_epoll_wait:
        case SYS_epoll_pwait:
            return if_given(Form::milliseconds, 3);
        case SYS_select:
            return if_given(Form::timeval, 4, true);
        case SYS_pselect6:
            return if_given(Form::timespec, 4, true);
        case SYS_ppoll:
            return if_given(Form::timespec, 2, true);
        case SYS_nanosleep:
            return if_given(Form::timespec, 0, call.arguments[0] == call.arguments[1]);
        case SYS_clock_nanosleep:
            if ((call.integer(1) & TIMER_ABSTIME) != 0) return {};
            return if_given(Form::timespec, 2, call.arguments[2] == call.arguments[3]);
        case SYS_futex:
            return (call.integer(1) & FUTEX_CMD_MASK) == FUTEX_WAIT ? if_given(Form::timespec, 3)
                                                                    : TimeoutArgument{};
        case SYS_rt_sigtimedwait:
            return if_given(Form::timespec, 2);
        case SYS_epoll_pwait2:
        case SYS_semtimedop:
            return if_given(Form::timespec, 3);
        case SYS_io_getevents:
        case SYS_io_pgetevents:
            return if_given(Form::timespec, 4);
        case SYS_io_uring_enter:
            return (call.integer(3) & (has_timeout | is_of_another_kind)) == has_timeout
                       ? if_given(Form::io_uring, 4)
                       : TimeoutArgument{};
        default:
            return {};
    }
}

// The clock that the timeout runs on.
inline clockid_t clock_of(const Call& call) {
    const bool has_its_own = call.number == SYS_clock_nanosleep && call.integer(0) != CLOCK_REALTIME;
    return has_its_own ? call.integer(0) : CLOCK_MONOTONIC;
}

// In nanoseconds. Empty if there is none, or if it is so long that it will never end.
std::optional<int64_t> read_timeout(const Call& call);

// SO_RCVTIMEO or SO_SNDTIMEO; empty if it is not set, or if `descriptor` is no socket.
std::optional<int64_t> socket_timeout(long descriptor, bool for_output);

// What the call returns when its own timeout, or its socket's, ends.
long result_of_timeout(long number);

// Makes a call wait for a shorter time. The changed call points into this object.
class ShorterTimeout {
public:
    void apply(Call& call, int64_t left_ns);

private:
    timespec left_{};
    uint64_t io_uring_argument_[3] = {};
};

}  // namespace mi::waits
