#include "control/trigger_signal.h"

#include "control/protocol.h"
#include "control/senders.h"
#include "control/service.h"
#include "control/settings.h"
#include "freeze/signal_stack.h"
#include "freeze/waits.h"

// glibc's sigaction under the name that nothing interposes.
// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" int __sigaction(int, const struct sigaction*, struct sigaction*);

namespace mi::control {
namespace {

// What the program has asked for, in one word, so that a handler reads it whole. The kernel holds the rest.
struct Disposition {
    uintptr_t handler : 62;
    uintptr_t wants_info : 1;
    uintptr_t once : 1;

    bool has_handler() const { return handler > 1; }
    bool is_ignored() const { return handler == 1; }
};

constinit std::atomic<Disposition> programs{Disposition{}};
int trigger = 0;

void take_snapshot(const ucontext_t& context) {
    if (!is_served_process()) return;
    want_snapshot(Trigger::signal);
    serve(context);
}

// The program has no handler, so it must notice nothing.
void on_trigger(int number, siginfo_t* info, void* context) {
    freeze::note_signal_frame(*static_cast<ucontext_t*>(context));
    {
        const system::ErrnoKept errno_kept;
        if (!programs.load().is_ignored() || is_from_outside(*info))
            take_snapshot(*static_cast<ucontext_t*>(context));
    }
    freeze::resume_wait(number, *static_cast<ucontext_t*>(context), own_signals());
}

// Installed with the flags and the mask of the program's handler, which it then calls.
void on_shared_trigger(int number, siginfo_t* info, void* context) {
    freeze::note_signal_frame(*static_cast<ucontext_t*>(context));
    const Disposition disposition = programs;
    {
        const system::ErrnoKept errno_kept;
        if (disposition.once != 0) {
            const struct sigaction default_action {};
            set_programs_action(&default_action, nullptr);
        }
        if (is_from_outside(*info)) {
            const system::SignalsBlocked blocked;
            take_snapshot(*static_cast<ucontext_t*>(context));
        }
    }
    // As the kernel does, this passes all three arguments, whichever kind the handler is.
    if (disposition.has_handler())
        reinterpret_cast<system::SignalHandler>(disposition.handler)(number, info, context);
}

struct sigaction in_place_of(const struct sigaction& wanted, Disposition disposition) {
    struct sigaction action = wanted;
    if (disposition.has_handler()) {
        action.sa_sigaction = on_shared_trigger;
        action.sa_flags = (wanted.sa_flags | SA_SIGINFO) & ~SA_RESETHAND;
    } else {
        action.sa_sigaction = on_trigger;
        action.sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK;
        action.sa_mask.__val[0] = system::all_signals;
    }
    return action;
}

void show_as_programs(struct sigaction& action, Disposition disposition) {
    if (action.sa_sigaction == on_trigger) {
        action = {};
    } else if (action.sa_sigaction != on_shared_trigger) {
        return;
    }
    action.sa_sigaction = reinterpret_cast<system::SignalHandler>(disposition.handler);
    action.sa_flags &= ~SA_SIGINFO;
    if (disposition.wants_info != 0) action.sa_flags |= SA_SIGINFO;
    if (disposition.once != 0) action.sa_flags |= SA_RESETHAND;
}

}  // namespace

void take_trigger_signal() {
    trigger = settings().signal;
    if (trigger == 0) return;
    struct sigaction inherited {};
    __sigaction(trigger, nullptr, &inherited);
    set_programs_action(&inherited, nullptr);
}

bool is_trigger_signal(int number) { return number == trigger && trigger != 0; }

int set_programs_action(const struct sigaction* action, struct sigaction* previous) {
    Disposition before = programs;
    int result = 0;
    // A child of vfork has handlers of its own, but shares our record of the parent's.
    if (action == nullptr || !is_served_process()) {
        result = __sigaction(trigger, action, previous);
    } else {
        const Disposition wanted{reinterpret_cast<uintptr_t>(action->sa_handler),
                                 (action->sa_flags & SA_SIGINFO) != 0,
                                 (action->sa_flags & SA_RESETHAND) != 0};
        const struct sigaction ours = in_place_of(*action, wanted);
        before = programs.exchange(wanted);
        result = __sigaction(trigger, &ours, previous);
    }
    if (result == 0 && previous != nullptr) show_as_programs(*previous, before);
    return result;
}

bool program_ignores_trigger() {
    return trigger != 0 && programs.load().is_ignored() &&
           system::signal_action(trigger).handler == reinterpret_cast<uintptr_t>(on_trigger);
}

system::SignalSet own_signals() {
    const bool trigger_is_ours = trigger != 0 && !programs.load().has_handler();
    return system::signal_bit(control_signal) | (trigger_is_ours ? system::signal_bit(trigger) : 0);
}

}  // namespace mi::control
