#include "control/control_signal.h"

#include "control/preparation.h"
#include "control/protocol.h"
#include "control/requests.h"
#include "control/service.h"
#include "control/settings.h"
#include "freeze/signal_stack.h"
#include "freeze/signal_stopper.h"
#include "system/message.h"
#include "waits/main_thread.h"
#include "waits/programs_handlers.h"

namespace mi::control {
namespace {

constinit std::atomic<system::SignalHandler> glibcs_handler{nullptr};
int timer = -1;

void handle(const siginfo_t& info, const ucontext_t& context) {
    const waits::Disturbance disturbance(context);
    const system::ErrnoKept errno_kept;
    const uint64_t value = info.si_code == SI_QUEUE ? system::address_of(info.si_value.sival_ptr) : 0;
    const bool is_request = (value & token_mark) != 0;
    const Request request{value, info.si_uid};
    if (!is_served_process()) {
        if (is_request) refuse_request(request, "the process was made by vfork or a raw clone, not by fork");
        return;
    }
    if (value == freeze::park_request) {
        freeze::park(context);
        return;
    }
    if (info.si_code == SI_TIMER && info.si_value.sival_int != patience_timer)
        want_snapshot(Trigger::interval);
    if (is_request && queue_request(request)) {
        want_snapshot(Trigger::command);
    } else if (is_request) {
        refuse_request(request, "too many requests are waiting");
    }
    serve(context);
}

void on_control_signal(int number, siginfo_t* info, void* context) {
    freeze::note_signal_frame(*static_cast<ucontext_t*>(context));
    if (info->si_code == SI_TKILL) {
        if (const system::SignalHandler handler = glibcs_handler) handler(number, info, context);
        return;
    }
    handle(*info, *static_cast<ucontext_t*>(context));
    waits::resume_wait(*static_cast<ucontext_t*>(context));
}

}  // namespace

void take_control_signal() {
    const auto ours =
        system::SignalAction::calling(on_control_signal, SA_RESTART | SA_ONSTACK, system::all_signals);
    // Noted first, so that no signal of glibc's finds our handler without its own.
    const system::SignalAction before = system::signal_action(control_signal);
    if (before.has_handler() && before.handler != ours.handler) {
        glibcs_handler = reinterpret_cast<system::SignalHandler>(before.handler);
    }
    detail::glibc_may_take_signal = __libc_single_threaded != 0;
    system::set_signal_action(control_signal, ours);
    system::set_signal_mask(system::signal_bit(control_signal), SIG_UNBLOCK);
}

void detail::take_back_control_signal() {
    take_control_signal();
    // glibc's handler may have swallowed the end of a copy.
    if (has_copy()) serve_now();
}

void start_timer() {
    if (settings().interval_ms == 0) return;
    sigevent event{};
    event.sigev_notify = SIGEV_SIGNAL;
    event.sigev_signo = control_signal;
    const timespec interval{static_cast<time_t>(settings().interval_ms / 1000),
                            static_cast<long>(settings().interval_ms % 1000) * system::millisecond};
    const itimerspec schedule{interval, interval};
    long result = system::call(SYS_timer_create, CLOCK_MONOTONIC, &event, &timer);
    if (result == 0) result = system::call(SYS_timer_settime, timer, 0, &schedule, nullptr);
    if (result != 0) {
        timer = -1;
        system::report(
            system::Message("ignoring MI_EVERY: no timer: ", system::describe_error(-result)).view());
    }
}

void stop_timer() {
    if (timer >= 0) system::call(SYS_timer_delete, std::exchange(timer, -1));
}

}  // namespace mi::control
