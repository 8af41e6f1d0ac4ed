#include "control/preparation.h"

#include <utility>

#include "control/protocol.h"
#include "declared/runtimes.h"

namespace mi::control {
namespace {

bool has_asked = false;
int timer = -1;

bool signal_at(int64_t time_ns) {
    sigevent event{};
    event.sigev_notify = SIGEV_SIGNAL;
    event.sigev_signo = control_signal;
    event.sigev_value.sival_int = patience_timer;
    if (timer < 0 && system::call(SYS_timer_create, CLOCK_MONOTONIC, &event, &timer) != 0) return false;
    const itimerspec once{{}, system::as_timespec(time_ns)};
    return system::call(SYS_timer_settime, timer, TIMER_ABSTIME, &once, nullptr) == 0;
}

}  // namespace

bool are_runtimes_prepared(bool hurried) {
    if (!std::exchange(has_asked, true)) {
        for (declared::Runtime& runtime : declared::runtimes()) runtime.ask(hurried);
    }
    int64_t last = 0;
    for (declared::Runtime& runtime : declared::runtimes()) last = std::max(last, runtime.deadline(hurried));
    // Without a timer, nothing would end the wait.
    return last == 0 || !signal_at(last);
}

void end_preparation() {
    if (timer >= 0) system::call(SYS_timer_delete, timer);
    forget_preparation();
    for (declared::Runtime& runtime : declared::runtimes()) runtime.end_round();
}

void forget_preparation() {
    has_asked = false;
    timer = -1;
}

}  // namespace mi::control
