// Every way that glibc offers to set a signal's handler or stack, and to send the trigger signal to a
// process.
#include "control/senders.h"
#include "control/trigger_signal.h"
#include "freeze/signal_stack.h"
#include "next.h"
#include "waits/main_thread.h"
#include "waits/programs_handlers.h"

namespace {

using namespace mi;
using control::is_trigger_signal;
using preload::next;

// Those for which siginterrupt has said that `signal` is not to set SA_RESTART.
constinit std::atomic<system::SignalSet> interrupting{0};

sighandler_t set_handler(int number, sighandler_t handler, int flags, bool masks_itself = false) {
    if (handler == SIG_ERR) {
        errno = EINVAL;
        return SIG_ERR;
    }
    struct sigaction action {
    }, previous{};
    action.sa_handler = handler;
    action.sa_flags = flags;
    if (masks_itself) sigaddset(&action.sa_mask, number);
    return sigaction(number, &action, &previous) == 0 ? previous.sa_handler : SIG_ERR;
}

void before_sending(int number) {
    if (is_trigger_signal(number)) control::note_sender();
}

}  // namespace

extern "C" {

MI_EXPORT int sigaction(int number, const struct sigaction* action, struct sigaction* previous) noexcept {
    if (is_trigger_signal(number)) return control::set_programs_action(action, previous);
    struct sigaction watched {};
    if (action != nullptr) watched = *action;
    waits::watch(watched);
    const int result = next().sigaction(number, action != nullptr ? &watched : nullptr, previous);
    if (result == 0 && previous != nullptr) waits::show_unwatched(*previous);
    return result;
}

MI_EXPORT sighandler_t signal(int number, sighandler_t handler) noexcept {
    const bool interrupts = number > 0 && number < NSIG && (interrupting & system::signal_bit(number)) != 0;
    return set_handler(number, handler, interrupts ? 0 : SA_RESTART, true);
}

MI_EXPORT sighandler_t sysv_signal(int number, sighandler_t handler) noexcept {
    return set_handler(number, handler, SA_RESETHAND | SA_NODEFER);
}

MI_EXPORT int siginterrupt(int number, int interrupts) noexcept {
    struct sigaction action {};
    if (sigaction(number, nullptr, &action) != 0) return -1;
    if (interrupts != 0) {
        interrupting |= system::signal_bit(number);
        action.sa_flags &= ~SA_RESTART;
    } else {
        interrupting &= ~system::signal_bit(number);
        action.sa_flags |= SA_RESTART;
    }
    return sigaction(number, &action, nullptr);
}

MI_EXPORT sighandler_t bsd_signal(int number, sighandler_t handler) noexcept {
    return signal(number, handler);
}
MI_EXPORT sighandler_t ssignal(int number, sighandler_t handler) noexcept { return signal(number, handler); }
// What `signal` means in strict ISO C.
MI_EXPORT sighandler_t __sysv_signal(int number, sighandler_t handler) noexcept {
    return sysv_signal(number, handler);
}

MI_EXPORT int sigignore(int number) noexcept { return set_handler(number, SIG_IGN, 0) == SIG_ERR ? -1 : 0; }

MI_EXPORT sighandler_t sigset(int number, sighandler_t handler) noexcept {
    sigset_t one, before;
    sigemptyset(&one);
    struct sigaction previous {};
    if (sigaddset(&one, number) != 0 || sigaction(number, nullptr, &previous) != 0 ||
        (handler != SIG_HOLD && set_handler(number, handler, 0) == SIG_ERR) ||
        sigprocmask(handler == SIG_HOLD ? SIG_BLOCK : SIG_UNBLOCK, &one, &before) != 0) {
        return SIG_ERR;
    }
    return sigismember(&before, number) != 0 ? SIG_HOLD : previous.sa_handler;
}

MI_EXPORT int sigaltstack(const stack_t* stack, stack_t* previous) noexcept {
    const int result = next().sigaltstack(stack, previous);
    if (result == 0 && stack != nullptr) {
        stack_t given{};
        next().sigaltstack(nullptr, &given);
        freeze::registered_signal_stack = system::address_of(given.ss_sp);
    }
    return result;
}

MI_EXPORT int kill(pid_t process, int number) noexcept {
    before_sending(number);
    return next().kill(process, number);
}

MI_EXPORT int killpg(pid_t group, int number) noexcept {
    before_sending(number);
    return next().killpg(group, number);
}

MI_EXPORT int sigqueue(pid_t process, int number, const sigval value) noexcept {
    before_sending(number);
    if (process == system::process_id()) waits::note_queued_for_process(number);
    return next().sigqueue(process, number, value);
}

}  // extern "C"
