#include "waits/timeouts.h"

#include <sys/time.h>

namespace mi::waits {
namespace {

using Form = TimeoutArgument::Form;
using system::microsecond;
using system::millisecond;

// struct io_uring_getevents_arg is three words: a mask, its size, and the timeout's address.
constexpr int io_uring_timeout_word = 2;

std::optional<int64_t> unless_endless(time_t seconds, long nanoseconds) {
    constexpr time_t century = time_t{100} * 365 * 24 * 3600;
    if (seconds < 0 || seconds > century) return std::nullopt;
    return seconds * system::second + nanoseconds;
}

std::optional<int64_t> read_timespec(const timespec* time) {
    return time != nullptr ? unless_endless(time->tv_sec, time->tv_nsec) : std::nullopt;
}

}  // namespace

std::optional<int64_t> read_timeout(const Call& call) {
    const TimeoutArgument timeout = timeout_argument(call);
    switch (timeout.form) {
        case Form::milliseconds:
            return call.integer(timeout.index) * millisecond;
        case Form::timespec:
            return read_timespec(call.pointer<timespec>(timeout.index));
        case Form::timeval: {
            const timeval& time = *call.pointer<timeval>(timeout.index);
            return unless_endless(time.tv_sec, static_cast<int>(time.tv_usec) * microsecond);
        }
        case Form::io_uring:
            return read_timespec(call.pointer<const timespec*>(timeout.index)[io_uring_timeout_word]);
        case Form::none:
            break;
    }
    return std::nullopt;
}

std::optional<int64_t> socket_timeout(long descriptor, bool for_output) {
    timeval time{};
    socklen_t size = sizeof time;
    system::call(SYS_getsockopt, descriptor, SOL_SOCKET, for_output ? SO_SNDTIMEO : SO_RCVTIMEO, &time,
                 &size);
    if (time.tv_sec == 0 && time.tv_usec == 0) return std::nullopt;
    return unless_endless(time.tv_sec, time.tv_usec * microsecond);
}

long result_of_timeout(long number) {
    switch (number) {
        case SYS_connect:
            return -EINPROGRESS;
        case SYS_futex:
            return -ETIMEDOUT;
        case SYS_io_uring_enter:
            return -ETIME;
        case SYS_rt_sigtimedwait:
        case SYS_semtimedop:
            return -EAGAIN;
        default:
            return interruption_of(number) == Interruption::of_descriptor ? -EAGAIN : 0;
    }
}

void ShorterTimeout::apply(Call& call, int64_t left_ns) {
    const TimeoutArgument timeout = timeout_argument(call);
    long& argument = call.arguments[timeout.index];
    // Each form is rounded up, so that the wait does not end early.
    left_ = system::as_timespec(left_ns);
    switch (timeout.form) {
        case Form::milliseconds:
            argument = (left_ns + millisecond - 1) / millisecond;
            break;
        case Form::timeval: {
            const timespec rounded = system::as_timespec(left_ns + microsecond - 1);
            *call.pointer<timeval>(timeout.index) = {rounded.tv_sec, rounded.tv_nsec / microsecond};
            break;
        }
        case Form::timespec:
            if (!timeout.is_updated) argument = system::as_argument(&left_);
            *call.pointer<timespec>(timeout.index) = left_;
            break;
        case Form::io_uring:
            for (int word = 0; word < io_uring_timeout_word; word++)
                io_uring_argument_[word] = call.pointer<uint64_t>(timeout.index)[word];
            io_uring_argument_[io_uring_timeout_word] = system::address_of(&left_);
            argument = system::as_argument(+io_uring_argument_);
            break;
        case Form::none:
            break;
    }
}

}  // namespace mi::waits
