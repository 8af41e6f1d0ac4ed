#include "control/control_signal.h"

#include <sys/mman.h>

#include "control/limit_watch.h"
#include "control/preparation.h"
#include "control/protocol.h"
#include "control/requests.h"
#include "control/service.h"
#include "control/timer.h"
#include "freeze/signal_stack.h"
#include "freeze/signal_stopper.h"
#include "waits/main_thread.h"
#include "waits/programs_handlers.h"

namespace mi::control {
namespace {

constinit std::atomic<system::SignalHandler> glibcs_handler{nullptr};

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
    if (info.si_code == SI_TIMER && info.si_value.sival_int != patience_timer) {
        if (has_interval_passed()) want_snapshot(Trigger::interval);
        want_look_at_limit();
    }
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
    // Save glibc's handler before installing ours, so that ours can always forward glibc's signals.
    const system::SignalAction before = system::signal_action(control_signal);
    if (before.has_handler() && before.handler != ours.handler) {
        glibcs_handler = reinterpret_cast<system::SignalHandler>(before.handler);
    }
    detail::glibc_may_take_signal = __libc_single_threaded != 0;
    system::set_signal_action(control_signal, ours);
    system::set_signal_mask(system::signal_bit(control_signal), SIG_UNBLOCK);
}

void give_control_signal_back() {
    // Make one page write-only: protocol.h describes this mark. The variable is non-zero so that its page is
    // mapped from the library's file. The processor can still read a write-only page.
    static char in_file = 1;
    system::call(SYS_mprotect, system::page_down(system::address_of(&in_file)), system::page_size,
                 PROT_WRITE);
    detail::glibc_may_take_signal = false;
    const system::SignalHandler glibcs = glibcs_handler;
    system::set_signal_action(
        control_signal, glibcs != nullptr ? system::SignalAction::calling(glibcs, SA_RESTART | SA_ONSTACK, 0)
                                          : system::SignalAction::ignoring());
}

void detail::take_back_control_signal() {
    take_control_signal();
    // glibc's handler may have swallowed the signal that reported the copy's exit.
    if (has_copy()) serve_now();
}

}  // namespace mi::control
