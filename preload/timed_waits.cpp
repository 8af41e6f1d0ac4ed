// Notes the deadline of the waits that freeze/timed_wait.h describes. Not noexcept: a thread may be
// cancelled in them.
#include "freeze/timed_wait.h"
#include "next.h"

namespace {

using namespace mi;
using freeze::timed_wait;
using preload::next;

void start_wait(int64_t duration_ns) {
    timespec now{};
    if (duration_ns > 0) clock_gettime(CLOCK_MONOTONIC, &now);
    timed_wait.deadline = duration_ns > 0 ? now.tv_sec * system::second + now.tv_nsec + duration_ns : 0;
}

// Returns the timeout to pass on: one that can be shortened, unless it is absent, invalid or for ever.
const timespec* start_wait(const timespec* timeout) {
    constexpr time_t century = time_t{100} * 365 * 24 * 3600;
    const bool ordinary = timeout != nullptr && timeout->tv_sec >= 0 && timeout->tv_sec < century &&
                          timeout->tv_nsec >= 0 && timeout->tv_nsec < system::second;
    start_wait(ordinary ? timeout->tv_sec * system::second + timeout->tv_nsec : 0);
    return ordinary ? &(timed_wait.remaining = *timeout) : timeout;
}

int end_wait(int result) {
    timed_wait.deadline = 0;
    return result;
}

}  // namespace

extern "C" {

MI_EXPORT int epoll_wait(int poller, epoll_event* events, int count, int timeout_ms) {
    start_wait(timeout_ms * system::millisecond);
    return end_wait(next().epoll_wait(poller, events, count, timeout_ms));
}

MI_EXPORT int epoll_pwait(int poller, epoll_event* events, int count, int timeout_ms, const sigset_t* mask) {
    start_wait(timeout_ms * system::millisecond);
    return end_wait(next().epoll_pwait(poller, events, count, timeout_ms, mask));
}

MI_EXPORT int epoll_pwait2(int poller, epoll_event* events, int count, const timespec* timeout,
                           const sigset_t* mask) {
    return end_wait(next().epoll_pwait2(poller, events, count, start_wait(timeout), mask));
}

MI_EXPORT int sigtimedwait(const sigset_t* signals, siginfo_t* info, const timespec* timeout) {
    return end_wait(next().sigtimedwait(signals, info, start_wait(timeout)));
}

MI_EXPORT int semtimedop(int set, sembuf* operations, size_t count, const timespec* timeout) noexcept {
    return end_wait(next().semtimedop(set, operations, count, start_wait(timeout)));
}

}  // extern "C"
