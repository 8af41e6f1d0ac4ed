#include "control/timer.h"

#include <algorithm>

#include "control/protocol.h"
#include "control/settings.h"
#include "system/kernel.h"
#include "system/message.h"

namespace mi::control {
namespace {

constinit std::atomic<int> timer{-1};
int64_t start = 0;

constinit std::atomic<int64_t> intervals_passed{0};

int64_t interval_ns() {
    constexpr uint64_t century_ms = uint64_t{100} * 365 * 24 * 3600 * 1000;
    return static_cast<int64_t>(std::min(settings().interval_ms, century_ms)) * system::millisecond;
}

// 0 for none. Memory also grows without the heap, so a limit is looked at several times a second.
int64_t period_ns() {
    constexpr int64_t between_looks = 250 * system::millisecond;
    if (settings().limit_percent == 0) return interval_ns();
    return interval_ns() != 0 ? std::min(interval_ns(), between_looks) : between_looks;
}

// Ticks stay at whole intervals from the start. The first is at least `quiet` nanoseconds away.
long schedule(int id, int64_t quiet) {
    const int64_t interval = period_ns();
    const int64_t next = start + ((system::now_ns() + quiet - start) / interval + 1) * interval;
    const itimerspec times{system::as_timespec(interval), system::as_timespec(next)};
    return system::call(SYS_timer_settime, id, TIMER_ABSTIME, &times, nullptr);
}

}  // namespace

void start_timer() {
    if (period_ns() == 0) return;
    sigevent event{};
    event.sigev_notify = SIGEV_SIGNAL;
    event.sigev_signo = control_signal;
    int id = -1;
    start = system::now_ns();
    intervals_passed = 0;
    long result = system::call(SYS_timer_create, CLOCK_MONOTONIC, &event, &id);
    if (result == 0) result = schedule(id, 0);
    timer = result == 0 ? id : -1;
    if (result != 0)
        system::report(
            system::Message("no timer for MI_EVERY or MI_AT_LIMIT: ", system::describe_error(-result))
                .view());
}

bool has_interval_passed() {
    if (interval_ns() == 0 || interval_ns() == period_ns()) return interval_ns() != 0;
    const int64_t passed = (system::now_ns() - start) / interval_ns();
    return intervals_passed.exchange(passed) != passed;
}

void stop_timer() {
    if (const int id = timer.exchange(-1); id >= 0) system::call(SYS_timer_delete, id);
}

// The ticks resume after a while anyway, so that one can reap a copy whose exit signal was lost.
void skip_ticks() {
    if (const int id = timer; id >= 0) schedule(id, 10 * system::second);
}

void resume_ticks() {
    if (const int id = timer; id >= 0) schedule(id, 0);
}

}  // namespace mi::control
