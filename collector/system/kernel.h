// System calls that bypass glibc: they leave errno alone, are not cancellation points and cannot be
// interposed. All are safe in any context. A failure is returned as a negative error number.
#pragma once

#include <sys/syscall.h>
#include <sys/types.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdint>
#include <ctime>
#include <type_traits>

#include "system/range.h"

// glibc's clone under the name that nothing interposes.
extern "C" int __clone(int (*)(void*), void*, int, void*, ...);  // NOLINT(bugprone-reserved-identifier)

namespace mi::system {

template <class T>
long as_argument(T value) {
    if constexpr (std::is_null_pointer_v<T>) {
        return 0;
    } else if constexpr (std::is_pointer_v<T>) {
        return reinterpret_cast<long>(value);
    } else {
        return static_cast<long>(value);
    }
}

template <class... Arguments>
long call(long number, Arguments... arguments) {
    const long words[6] = {as_argument(arguments)...};
    return trap(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}

// For calls that return an address.
inline bool failed(long result) { return result < 0 && result > -4096; }

inline pid_t process_id() { return static_cast<pid_t>(call(SYS_getpid)); }
inline pid_t thread_id() { return static_cast<pid_t>(call(SYS_gettid)); }

[[noreturn]] void exit_process(int status);

// Zeroed private memory that costs nothing until it is touched; null if refused.
void* map_pages(size_t size);
// Zeroed memory that children share; null if refused.
void* map_shared_pages(size_t size);

// Whether the word at `address` can be read without a fault.
bool is_readable(uintptr_t address);

inline constexpr int64_t microsecond = 1000, millisecond = 1000 * microsecond, second = 1000 * millisecond;
int64_t now_ns(clockid_t clock = CLOCK_MONOTONIC);
// How far CLOCK_MONOTONIC_COARSE may lag.
int64_t coarse_tick();
inline timespec as_timespec(int64_t ns) { return {ns / second, ns % second}; }

// Sleeps for `ns`. Unlike nanosleep, it does not overwrite the kernel's restart block, which
// waits/restart_block.h needs to continue an interrupted wait.
void nap(int64_t ns);

// Returns when `word` may no longer hold `value`.
void wait_while(std::atomic<int>& word, int value);
void wake(std::atomic<int>& word, int waiters = INT32_MAX);

using SignalSet = uint64_t;
inline constexpr SignalSet all_signals = ~SignalSet{0};
constexpr SignalSet signal_bit(int number) { return SignalSet{1} << (number - 1); }

// Returns the previous mask.
SignalSet set_signal_mask(SignalSet mask, int how = SIG_SETMASK);
SignalSet pending_signals();

// SS_AUTODISARM, which glibc's headers lack.
inline bool is_disarmed_in_handlers(const stack_t& stack) { return (stack.ss_flags & INT32_MIN) != 0; }

using SignalHandler = void (*)(int, siginfo_t*, void*);

struct SignalAction {
    uintptr_t handler = 0;  // SIG_DFL
    unsigned long flags = 0;
    void (*restorer)() = nullptr;
    SignalSet mask = 0;

    bool has_handler() const { return handler > 1; }
    static SignalAction ignoring() { return {.handler = 1}; }
    static SignalAction calling(SignalHandler function, unsigned long flags, SignalSet mask);
};

SignalAction signal_action(int number);
// Returns the previous action.
SignalAction set_signal_action(int number, const SignalAction& action);

// Queues the signal to `thread`, or to the whole process if `thread` is 0.
long queue_signal(pid_t process, pid_t thread, int number, uint64_t value);

class SignalsBlocked {
public:
    SignalsBlocked() : before_(set_signal_mask(all_signals)) {}
    ~SignalsBlocked() { set_signal_mask(before_); }
    SignalsBlocked(const SignalsBlocked&) = delete;
    SignalsBlocked& operator=(const SignalsBlocked&) = delete;

private:
    SignalSet before_;
};

class ErrnoKept {
public:
    ErrnoKept() = default;
    ~ErrnoKept() { errno = before_; }
    ErrnoKept(const ErrnoKept&) = delete;
    ErrnoKept& operator=(const ErrnoKept&) = delete;

private:
    int before_ = errno;
};

}  // namespace mi::system
