// Interposers for the libc functions that a signal can interrupt even under SA_RESTART, except those on
// descriptors. Each describes an equivalent system call, which waits/interposed.h uses to finish an
// interrupted call. Most are not noexcept, since a thread may be cancelled in them.
#include <sys/ioctl.h>

#include "libc_results.h"
#include "next.h"

namespace {

using namespace mi;
using preload::call_libc;
using preload::next;
using waits::Call;
using waits::Cancellation;

constexpr size_t mask_size = sizeof(system::SignalSet);

Call sleeping(const timespec* time, timespec* left) {
    return Call::of(SYS_clock_nanosleep, CLOCK_REALTIME, 0, time, left);
}

// The kernel writes the time that is left into the timeout of ppoll and pselect6.
class WritableTimeout {
public:
    explicit WritableTimeout(const timespec* timeout) : is_given_(timeout != nullptr) {
        if (is_given_) copy_ = *timeout;
    }
    timespec* get() { return is_given_ ? &copy_ : nullptr; }

private:
    bool is_given_;
    timespec copy_{};
};

template <class FirstTry>
int wait_for_signal(const sigset_t* signals, siginfo_t* info, const timespec* timeout, FirstTry first_try) {
    const long signal =
        call_libc(Call::of(SYS_rt_sigtimedwait, signals, info, timeout, mask_size), first_try);
    // glibc hides that `raise` uses tkill.
    if (signal > 0 && info != nullptr && info->si_code == SI_TKILL) info->si_code = SI_USER;
    return static_cast<int>(signal);
}

// For functions that keep state of their own around a futex wait. We cannot finish them from outside, so our
// signal handler repeats the futex call in place.
template <class Wait>
int wait_on_futex(Wait wait) {
    const waits::DescribedWait described(waits::Resumer::handler_of_futex);
    return wait();
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier): glibc's names
extern "C" {

MI_EXPORT int nanosleep(const timespec* time, timespec* left) {
    return call_libc(sleeping(time, left), [=] { return next().nanosleep(time, left); });
}

MI_EXPORT int usleep(useconds_t microseconds) {
    const timespec time = system::as_timespec(microseconds * system::microsecond);
    return call_libc(sleeping(&time, nullptr), [=] { return next().usleep(microseconds); });
}

MI_EXPORT unsigned sleep(unsigned seconds) {
    const timespec time{seconds, 0};
    timespec left{};
    const long result = call_libc(sleeping(&time, &left), [&] {
        errno = 0;
        left.tv_sec = next().sleep(seconds);
        return errno == EINTR ? -1 : 0;
    });
    return result == 0 ? 0 : left.tv_sec;
}

MI_EXPORT int clock_nanosleep(clockid_t clock, int flags, const timespec* time, timespec* left) {
    // The kernel knows the process's CPU clock by another number than glibc.
    constexpr clockid_t own_cpu_clock = ~0 * 8 + 2;
    const Call call = Call::of(SYS_clock_nanosleep, clock == CLOCK_PROCESS_CPUTIME_ID ? own_cpu_clock : clock,
                               flags, time, left);
    return -waits::make_call(call, nullptr, Cancellation::acts,
                             [=] { return -next().clock_nanosleep(clock, flags, time, left); });
}

MI_EXPORT int thrd_sleep(const timespec* time, timespec* left) {
    const long result = waits::make_call(sleeping(time, left), nullptr, Cancellation::acts, [=] {
        const int outcome = next().thrd_sleep(time, left);
        return outcome == 0 ? 0 : outcome == -1 ? -EINTR : -EINVAL;
    });
    return result == 0 ? 0 : result == -EINTR ? -1 : -2;
}

MI_EXPORT int pause() {
    return call_libc(Call::of(SYS_pause), [] { return next().pause(); });
}

MI_EXPORT int poll(pollfd* files, nfds_t count, int timeout_ms) {
    return call_libc(Call::of(SYS_poll, files, count, timeout_ms),
                     [=] { return next().poll(files, count, timeout_ms); });
}

MI_EXPORT int __poll_chk(pollfd* files, nfds_t count, int timeout_ms, size_t room) {
    return call_libc(Call::of(SYS_poll, files, count, timeout_ms),
                     [=] { return next().__poll_chk(files, count, timeout_ms, room); });
}

MI_EXPORT int ppoll(pollfd* files, nfds_t count, const timespec* timeout, const sigset_t* mask) {
    WritableTimeout left(timeout);
    return call_libc(
        Call::of(SYS_ppoll, files, count, left.get(), mask, mask_size),
        [=] { return next().ppoll(files, count, timeout, mask); }, mask);
}

MI_EXPORT int __ppoll_chk(pollfd* files, nfds_t count, const timespec* timeout, const sigset_t* mask,
                          size_t room) {
    WritableTimeout left(timeout);
    return call_libc(
        Call::of(SYS_ppoll, files, count, left.get(), mask, mask_size),
        [=] { return next().__ppoll_chk(files, count, timeout, mask, room); }, mask);
}

MI_EXPORT int select(int count, fd_set* input, fd_set* output, fd_set* errors, timeval* timeout) {
    timespec left{};
    if (timeout != nullptr)
        left = {timeout->tv_sec, static_cast<int>(timeout->tv_usec) * system::microsecond};
    const timespec whole = left;
    const long result =
        call_libc(Call::of(SYS_pselect6, count, input, output, errors, timeout != nullptr ? &left : nullptr),
                  [=] { return next().select(count, input, output, errors, timeout); });
    if (left.tv_sec != whole.tv_sec || left.tv_nsec != whole.tv_nsec)
        *timeout = {left.tv_sec, left.tv_nsec / system::microsecond};
    return static_cast<int>(result);
}

MI_EXPORT int pselect(int count, fd_set* input, fd_set* output, fd_set* errors, const timespec* timeout,
                      const sigset_t* mask) {
    WritableTimeout left(timeout);
    const uintptr_t mask_and_size[] = {system::address_of(mask), mask_size};
    return call_libc(
        Call::of(SYS_pselect6, count, input, output, errors, left.get(), +mask_and_size),
        [=] { return next().pselect(count, input, output, errors, timeout, mask); }, mask);
}

MI_EXPORT int epoll_wait(int poller, epoll_event* events, int count, int timeout_ms) {
    return call_libc(Call::of(SYS_epoll_wait, poller, events, count, timeout_ms),
                     [=] { return next().epoll_wait(poller, events, count, timeout_ms); });
}

MI_EXPORT int epoll_pwait(int poller, epoll_event* events, int count, int timeout_ms, const sigset_t* mask) {
    return call_libc(
        Call::of(SYS_epoll_pwait, poller, events, count, timeout_ms, mask, mask_size),
        [=] { return next().epoll_pwait(poller, events, count, timeout_ms, mask); }, mask);
}

MI_EXPORT int epoll_pwait2(int poller, epoll_event* events, int count, const timespec* timeout,
                           const sigset_t* mask) {
    return call_libc(
        Call::of(SYS_epoll_pwait2, poller, events, count, timeout, mask, mask_size),
        [=] { return next().epoll_pwait2(poller, events, count, timeout, mask); }, mask);
}

MI_EXPORT int sigsuspend(const sigset_t* mask) {
    return call_libc(
        Call::of(SYS_rt_sigsuspend, mask, mask_size), [=] { return next().sigsuspend(mask); }, mask);
}

// System V's form takes a signal to let in, and BSD's takes a mask.
MI_EXPORT int __sigpause(int signal_or_mask, int is_signal) {
    sigset_t mask{};
    mask.__val[0] =
        is_signal != 0 ? system::set_signal_mask(0, SIG_BLOCK) : static_cast<unsigned>(signal_or_mask);
    return is_signal != 0 && sigdelset(&mask, signal_or_mask) != 0 ? -1 : sigsuspend(&mask);
}
MI_EXPORT int __xpg_sigpause(int signal) { return __sigpause(signal, 1); }
MI_EXPORT int bsd_sigpause(int mask) asm("sigpause");
int bsd_sigpause(int mask) { return __sigpause(mask, 0); }

MI_EXPORT int sigwaitinfo(const sigset_t* signals, siginfo_t* info) {
    return wait_for_signal(signals, info, nullptr, [=] { return next().sigwaitinfo(signals, info); });
}

MI_EXPORT int sigtimedwait(const sigset_t* signals, siginfo_t* info, const timespec* timeout) {
    return wait_for_signal(signals, info, timeout,
                           [=] { return next().sigtimedwait(signals, info, timeout); });
}

MI_EXPORT ssize_t msgrcv(int queue, void* message, size_t size, long type, int flags) {
    return call_libc(Call::of(SYS_msgrcv, queue, message, size, type, flags),
                     [=] { return next().msgrcv(queue, message, size, type, flags); });
}

MI_EXPORT int msgsnd(int queue, const void* message, size_t size, int flags) {
    return call_libc(Call::of(SYS_msgsnd, queue, message, size, flags),
                     [=] { return next().msgsnd(queue, message, size, flags); });
}

MI_EXPORT int semop(int set, sembuf* operations, size_t count) noexcept {
    return call_libc(
        Call::of(SYS_semtimedop, set, operations, count),
        [=] { return next().semop(set, operations, count); }, nullptr, Cancellation::is_deferred);
}

MI_EXPORT int semtimedop(int set, sembuf* operations, size_t count, const timespec* timeout) noexcept {
    return call_libc(
        Call::of(SYS_semtimedop, set, operations, count, timeout),
        [=] { return next().semtimedop(set, operations, count, timeout); }, nullptr,
        Cancellation::is_deferred);
}

MI_EXPORT ssize_t getrandom(void* buffer, size_t size, unsigned flags) {
    return call_libc(Call::of(SYS_getrandom, buffer, size, flags),
                     [=] { return next().getrandom(buffer, size, flags); });
}

MI_EXPORT int tcdrain(int terminal) {
    return call_libc(Call::of(SYS_ioctl, terminal, TCSBRK, 1), [=] { return next().tcdrain(terminal); });
}

MI_EXPORT int sem_timedwait(sem_t* semaphore, const timespec* deadline) {
    return wait_on_futex([=] { return next().sem_timedwait(semaphore, deadline); });
}

MI_EXPORT int sem_clockwait(sem_t* semaphore, clockid_t clock, const timespec* deadline) {
    return wait_on_futex([=] { return next().sem_clockwait(semaphore, clock, deadline); });
}

MI_EXPORT int aio_suspend(const aiocb* const requests[], int count, const timespec* timeout) {
    return wait_on_futex([=] { return next().aio_suspend(requests, count, timeout); });
}

MI_EXPORT int aio_suspend64(const aiocb64* const requests[], int count, const timespec* timeout) {
    return wait_on_futex([=] { return next().aio_suspend64(requests, count, timeout); });
}

MI_EXPORT int gai_suspend(const gaicb* const requests[], int count, const timespec* timeout) {
    return wait_on_futex([=] { return next().gai_suspend(requests, count, timeout); });
}

}  // extern "C"
// NOLINTEND(bugprone-reserved-identifier)
