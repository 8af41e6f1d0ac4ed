// The waits that freeze/timed_wait.h describes. Not noexcept: a thread may be cancelled in them.
//
// Besides noting their deadline, these cover what no handler can. The kernel may wake one thread for our
// signal and then deliver it to another, and the first one's wait fails with EINTR although nothing ran on
// it.
#include "freeze/timed_wait.h"
#include "next.h"
#include "signals.h"

namespace {

using namespace mi;
using freeze::timed_wait;
using preload::next;

void set_deadline(int64_t duration_ns) {
    timespec now{};
    if (duration_ns > 0) clock_gettime(CLOCK_MONOTONIC, &now);
    timed_wait.deadline = duration_ns > 0 ? now.tv_sec * system::second + now.tv_nsec + duration_ns : 0;
}

// `mask` is the one that the call installs, if any.
template <class Wait>
int until_done(const sigset_t* mask, Wait wait) {
    const int errno_before = errno;
    int result = 0;
    while ((result = wait()) < 0 && errno == EINTR && !preload::a_handler_can_run(mask)) {
        errno = errno_before;
        if (timed_wait.deadline != 0) timed_wait.update();
    }
    timed_wait.deadline = 0;
    return result;
}

template <class Wait>
int wait_for(int timeout_ms, const sigset_t* mask, Wait wait) {
    set_deadline(timeout_ms * system::millisecond);
    timed_wait.remaining = system::as_timespec(timeout_ms * system::millisecond);
    return until_done(mask, [&] { return wait(timeout_ms > 0 ? timed_wait.remaining_ms() : timeout_ms); });
}

template <class Wait>
int wait_for(const timespec* timeout, const sigset_t* mask, Wait wait) {
    constexpr time_t century = time_t{100} * 365 * 24 * 3600;
    const bool can_be_shortened = timeout != nullptr && timeout->tv_sec >= 0 && timeout->tv_sec < century &&
                                  timeout->tv_nsec >= 0 && timeout->tv_nsec < system::second;
    set_deadline(can_be_shortened ? timeout->tv_sec * system::second + timeout->tv_nsec : 0);
    if (can_be_shortened) timeout = &(timed_wait.remaining = *timeout);
    return until_done(mask, [&] { return wait(timeout); });
}

}  // namespace

extern "C" {

MI_EXPORT int epoll_wait(int poller, epoll_event* events, int count, int timeout_ms) {
    return wait_for(timeout_ms, nullptr,
                    [=](int left) { return next().epoll_wait(poller, events, count, left); });
}

MI_EXPORT int epoll_pwait(int poller, epoll_event* events, int count, int timeout_ms, const sigset_t* mask) {
    return wait_for(timeout_ms, mask,
                    [=](int left) { return next().epoll_pwait(poller, events, count, left, mask); });
}

MI_EXPORT int epoll_pwait2(int poller, epoll_event* events, int count, const timespec* timeout,
                           const sigset_t* mask) {
    return wait_for(timeout, mask, [=](const timespec* left) {
        return next().epoll_pwait2(poller, events, count, left, mask);
    });
}

MI_EXPORT int sigtimedwait(const sigset_t* signals, siginfo_t* info, const timespec* timeout) {
    return wait_for(timeout, nullptr,
                    [=](const timespec* left) { return next().sigtimedwait(signals, info, left); });
}

MI_EXPORT int semtimedop(int set, sembuf* operations, size_t count, const timespec* timeout) noexcept {
    return wait_for(timeout, nullptr,
                    [=](const timespec* left) { return next().semtimedop(set, operations, count, left); });
}

}  // extern "C"
