// Every way that glibc offers to set the trigger signal's handler, and to send that signal to a process.
#include "signals.h"

#include "control/senders.h"
#include "control/trigger_signal.h"
#include "next.h"

namespace {

using namespace mi;
using control::is_trigger_signal;
using preload::next;

// A handler may be gone again by the time the wait that it interrupted returns.
constinit std::atomic<system::SignalSet> ever_handled{0};

void note_handler(int number, sighandler_t handler) {
    if (number > 0 && number < NSIG && handler != SIG_DFL && handler != SIG_IGN)
        ever_handled |= system::signal_bit(number);
}

sighandler_t set_handler(int number, sighandler_t handler, int flags) {
    if (handler == SIG_ERR) {
        errno = EINVAL;
        return SIG_ERR;
    }
    struct sigaction action {
    }, previous{};
    action.sa_handler = handler;
    action.sa_flags = flags;
    if ((flags & SA_RESTART) != 0) sigaddset(&action.sa_mask, number);
    return sigaction(number, &action, &previous) == 0 ? previous.sa_handler : SIG_ERR;
}

void before_sending(int number) {
    if (is_trigger_signal(number)) control::note_sender();
}

}  // namespace

bool preload::a_handler_can_run(const sigset_t* mask) {
    using system::signal_bit;
    constexpr system::SignalSet faults = signal_bit(SIGSEGV) | signal_bit(SIGBUS) | signal_bit(SIGILL) |
                                         signal_bit(SIGFPE) | signal_bit(SIGABRT);
    const system::SignalSet open =
        ~faults & ~(mask != nullptr ? mask->__val[0] : system::set_signal_mask(0, SIG_BLOCK));
    return (ever_handled & open) != 0 || system::has_handler_among(open & ~control::own_signals());
}

extern "C" {

MI_EXPORT int sigaction(int number, const struct sigaction* action, struct sigaction* previous) noexcept {
    if (action != nullptr) note_handler(number, action->sa_handler);
    return is_trigger_signal(number) ? control::set_programs_action(action, previous)
                                     : next().sigaction(number, action, previous);
}

MI_EXPORT sighandler_t signal(int number, sighandler_t handler) noexcept {
    note_handler(number, handler);
    return is_trigger_signal(number) ? set_handler(number, handler, SA_RESTART)
                                     : next().signal(number, handler);
}

MI_EXPORT sighandler_t sysv_signal(int number, sighandler_t handler) noexcept {
    note_handler(number, handler);
    return is_trigger_signal(number) ? set_handler(number, handler, SA_RESETHAND | SA_NODEFER)
                                     : next().sysv_signal(number, handler);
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
    return next().sigqueue(process, number, value);
}

}  // extern "C"
