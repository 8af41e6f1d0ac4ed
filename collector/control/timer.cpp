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

// Ticks stay at whole intervals from the start. The first is at least `quiet` nanoseconds away.
long schedule(int id, int64_t quiet) {
    constexpr uint64_t century_ms = uint64_t{100} * 365 * 24 * 3600 * 1000;
    const int64_t interval =
        static_cast<int64_t>(std::min(settings().interval_ms, century_ms)) * system::millisecond;
    const int64_t next = start + ((system::now_ns() + quiet - start) / interval + 1) * interval;
    const itimerspec times{system::as_timespec(interval), system::as_timespec(next)};
    return system::call(SYS_timer_settime, id, TIMER_ABSTIME, &times, nullptr);
}

}  // namespace

void start_timer() {
    if (settings().interval_ms == 0) return;
    sigevent event{};
    event.sigev_notify = SIGEV_SIGNAL;
    event.sigev_signo = control_signal;
    int id = -1;
    start = system::now_ns();
    long result = system::call(SYS_timer_create, CLOCK_MONOTONIC, &event, &id);
    if (result == 0) result = schedule(id, 0);
    timer = result == 0 ? id : -1;
    if (result != 0)
        system::report(
            system::Message("ignoring MI_EVERY: no timer: ", system::describe_error(-result)).view());
}

void stop_timer() {
    if (const int id = timer.exchange(-1); id >= 0) system::call(SYS_timer_delete, id);
}

// Not for good, so that a tick finds a copy whose end has gone unnoticed.
void skip_ticks() {
    if (const int id = timer; id >= 0) schedule(id, 10 * system::second);
}

void resume_ticks() {
    if (const int id = timer; id >= 0) schedule(id, 0);
}

}  // namespace mi::control
