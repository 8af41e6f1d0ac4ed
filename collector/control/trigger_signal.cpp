#include "control/trigger_signal.h"

#include <utility>

#include "control/protocol.h"
#include "control/senders.h"
#include "control/service.h"
#include "control/settings.h"
#include "freeze/signal_stack.h"
#include "waits/idle_wake_ups.h"
#include "waits/main_thread.h"
#include "waits/programs_handlers.h"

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
constinit std::atomic<int> starting_programs{0};

void take_snapshot(const ucontext_t& context) {
    if (!is_served_process()) return;
    want_snapshot(Trigger::signal);
    serve(context);
}

// The program has no handler, so it must notice nothing.
void on_trigger(int /*number*/, siginfo_t* info, void* context) {
    freeze::note_signal_frame(*static_cast<ucontext_t*>(context));
    {
        const waits::Disturbance disturbance(*static_cast<ucontext_t*>(context));
        const system::ErrnoKept errno_kept;
        if (!programs.load().is_ignored() || is_from_outside(*info))
            take_snapshot(*static_cast<ucontext_t*>(context));
    }
    waits::resume_wait(*static_cast<ucontext_t*>(context));
}

// Installed with the flags and the mask of the program's handler, which it then calls.
void on_shared_trigger(int number, siginfo_t* info, void* context) {
    freeze::note_signal_frame(*static_cast<ucontext_t*>(context));
    const Disposition disposition = programs;
    if (!waits::before_programs_handler(number, *info, *static_cast<ucontext_t*>(context),
                                        reinterpret_cast<uintptr_t>(on_shared_trigger)))
        return;
    {
        const system::ErrnoKept errno_kept;
        if (disposition.once != 0) {
            const struct sigaction default_action {};
            set_programs_action(&default_action, nullptr);
        }
        if (is_from_outside(*info)) {
            const system::SignalsBlocked blocked;
            const waits::Disturbance disturbance(*static_cast<ucontext_t*>(context));
            take_snapshot(*static_cast<ucontext_t*>(context));
        }
    }
    // As the kernel does, this passes all three arguments, whichever kind the handler is.
    if (disposition.has_handler())
        reinterpret_cast<system::SignalHandler>(disposition.handler)(number, info, context);
}

struct sigaction own_action() {
    struct sigaction action {};
    action.sa_sigaction = on_trigger;
    action.sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK;
    action.sa_mask.__val[0] = system::all_signals;
    return action;
}

struct sigaction ignoring_action() {
    struct sigaction action {};
    action.sa_handler = SIG_IGN;
    return action;
}

void replace_trigger_action(const struct sigaction& expected, const struct sigaction& wanted) {
    if (system::signal_action(trigger).handler == reinterpret_cast<uintptr_t>(expected.sa_handler))
        __sigaction(trigger, &wanted, nullptr);
}

struct sigaction in_place_of(const struct sigaction& wanted, Disposition disposition) {
    if (disposition.is_ignored() && starting_programs != 0) return ignoring_action();
    if (!disposition.has_handler()) return own_action();
    struct sigaction action = wanted;
    action.sa_sigaction = on_shared_trigger;
    action.sa_flags = (wanted.sa_flags | SA_SIGINFO) & ~SA_RESETHAND;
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

void give_trigger_back() {
    if (trigger == 0) return;
    struct sigaction action {};
    set_programs_action(nullptr, &action);
    if (action.sa_handler == SIG_DFL) action = ignoring_action();
    __sigaction(std::exchange(trigger, 0), &action, nullptr);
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
        waits::hidden_trigger = wanted.has_handler() ? 0 : system::signal_bit(trigger);
        result = __sigaction(trigger, &ours, previous);
    }
    if (result == 0 && previous != nullptr) show_as_programs(*previous, before);
    return result;
}

IgnoredTrigger::IgnoredTrigger() {
    is_active_ = trigger != 0 && programs.load().is_ignored();
    // A child of vfork has handlers of its own, and must leave its parent's count alone.
    is_counted_ = is_active_ && is_served_process();
    if (is_counted_) starting_programs++;
    if (is_active_) replace_trigger_action(own_action(), ignoring_action());
}

IgnoredTrigger::~IgnoredTrigger() {
    const system::ErrnoKept errno_kept;
    if (!is_active_ || (is_counted_ && --starting_programs != 0)) return;
    replace_trigger_action(ignoring_action(), own_action());
    // Another thread may have begun meanwhile, and found the signal still ignored.
    if (is_counted_ && starting_programs != 0) replace_trigger_action(own_action(), ignoring_action());
}

void reset_trigger_after_fork() {
    if (starting_programs.exchange(0) != 0) replace_trigger_action(ignoring_action(), own_action());
}

}  // namespace mi::control
