// System calls that can block, and what a signal does to each of them (signal(7)).
#pragma once

#include <linux/futex.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include <cstdint>

#include "system/kernel.h"

namespace mi::waits {

struct Call {
    long number = 0;
    long arguments[6] = {};

    template <class... Arguments>
    static Call of(long number, Arguments... arguments) {
        return {number, {system::as_argument(arguments)...}};
    }

    template <class T>
    T* pointer(int index) const {
        return system::pointer_to<T>(arguments[index]);
    }
    int integer(int index) const { return static_cast<int>(arguments[index]); }
};

enum class Interruption : uint8_t {
    none,
    // The kernel starts the call again, unless a handler runs.
    by_handler,
    // The call fails with EINTR whenever the thread is woken, even if no handler runs on it.
    by_any_wake_up,
    // The kernel starts the call again, unless a handler without SA_RESTART runs. On a socket with a timeout,
    // or once some data has been moved, any wake-up ends it.
    of_descriptor,
    // The call does not wait, but returns a short count if any signal comes while it works.
    of_work,
};

constexpr Interruption interruption_of(long number) {
    switch (number) {
        case SYS_pause:
        case SYS_rt_sigsuspend:
        case SYS_nanosleep:
        case SYS_clock_nanosleep:
        case SYS_futex:
        case SYS_poll:
        case SYS_ppoll:
        case SYS_select:
        case SYS_pselect6:
        case SYS_msgrcv:
        case SYS_msgsnd:
        case SYS_io_pgetevents:
            return Interruption::by_handler;
        case SYS_getrandom:
        case SYS_copy_file_range:
            return Interruption::of_work;
        case SYS_rt_sigtimedwait:
        case SYS_epoll_wait:
        case SYS_epoll_pwait:
        case SYS_epoll_pwait2:
        case SYS_semop:
        case SYS_semtimedop:
        case SYS_io_getevents:
        case SYS_io_uring_enter:
            return Interruption::by_any_wake_up;
        case SYS_read:
        case SYS_readv:
        case SYS_pread64:
        case SYS_preadv:
        case SYS_preadv2:
        case SYS_recvfrom:
        case SYS_recvmsg:
        case SYS_recvmmsg:
        case SYS_accept:
        case SYS_accept4:
        case SYS_write:
        case SYS_writev:
        case SYS_pwrite64:
        case SYS_pwritev:
        case SYS_pwritev2:
        case SYS_sendto:
        case SYS_sendmsg:
        case SYS_sendmmsg:
        case SYS_sendfile:
        case SYS_splice:
        case SYS_connect:
            return Interruption::of_descriptor;
        default:
            return Interruption::none;
    }
}

constexpr bool is_output(long number) {
    return number == SYS_write || number == SYS_writev || number == SYS_pwrite64 || number == SYS_pwritev ||
           number == SYS_pwritev2 || number == SYS_sendto || number == SYS_sendmsg ||
           number == SYS_sendmmsg || number == SYS_sendfile || number == SYS_connect;
}

constexpr bool has_file_offset(long number) {
    return number == SYS_pread64 || number == SYS_preadv || number == SYS_preadv2 || number == SYS_pwrite64 ||
           number == SYS_pwritev || number == SYS_pwritev2;
}

// No call moves more bytes at once (MAX_RW_COUNT).
inline constexpr size_t most_in_one_call = 0x7ffff000;

// Which argument has the MSG_* flags; 0 for none.
constexpr int index_of_message_flags(long number) {
    if (number == SYS_sendmsg || number == SYS_recvmsg) return 2;
    return number == SYS_sendto || number == SYS_recvfrom || number == SYS_sendmmsg || number == SYS_recvmmsg
               ? 3
               : 0;
}

inline int message_flags(const Call& call) {
    const int index = index_of_message_flags(call.number);
    return index != 0 ? call.integer(index) : 0;
}

inline bool asks_not_to_wait(const Call& call) {
    if (call.number == SYS_preadv2 || call.number == SYS_pwritev2) return (call.integer(5) & RWF_NOWAIT) != 0;
    return (message_flags(call) & MSG_DONTWAIT) != 0;
}

inline bool is_futex_wait(const Call& call) {
    const int operation = call.integer(1) & FUTEX_CMD_MASK;
    return call.number == SYS_futex && (operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET);
}

}  // namespace mi::waits
