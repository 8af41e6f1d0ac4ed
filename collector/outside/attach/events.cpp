#include "outside/attach/events.h"

#include <sys/ptrace.h>
#include <sys/time.h>
#include <sys/wait.h>

#include <csignal>

#include "system/kernel.h"

namespace mi::attach {
namespace {

using system::signal_bit;

constexpr system::SignalSet cancelling = signal_bit(SIGTERM) | signal_bit(SIGINT) | signal_bit(SIGHUP);

int take_signal(system::SignalSet wanted, int64_t patience) {
    const timespec timeout = system::as_timespec(patience);
    return static_cast<int>(system::call(SYS_rt_sigtimedwait, &wanted, nullptr, &timeout, sizeof wanted));
}

Stop::Kind kind_of(int status) {
    constexpr int call_mark = SIGTRAP | 0x80;
    if (!WIFSTOPPED(status)) return Stop::Kind::ended;
    if (status >> 16 == PTRACE_EVENT_STOP)
        return WSTOPSIG(status) == SIGTRAP ? Stop::Kind::halted : Stop::Kind::with_group;
    if (status >> 16 != 0) return Stop::Kind::cloned;
    return WSTOPSIG(status) == call_mark ? Stop::Kind::at_call : Stop::Kind::for_signal;
}

}  // namespace

Stop::Stop(int wait_status) : kind(kind_of(wait_status)), signal(WSTOPSIG(wait_status)) {}

Events::Events() {
    system::set_signal_action(SIGCHLD, {});
    system::set_signal_mask(system::all_signals);
    struct sigaction action {};
    action.sa_handler = [](int /*signal*/) { seizing_->collect(); };
    sigaction(SIGALRM, &action, nullptr);
    constexpr timeval tick{0, 20'000};
    const itimerval ticking{tick, tick};
    setitimer(ITIMER_REAL, &ticking, nullptr);
}

// Without TRACESYSGOOD, a thread that is at a call when its tracer dies would get SIGTRAP.
bool Events::seize(pid_t thread) {
    statuses_.erase(thread);
    seizing_ = this;
    system::set_signal_mask(system::all_signals & ~signal_bit(SIGALRM));
    const long result = system::call(SYS_ptrace, PTRACE_SEIZE, thread, nullptr, PTRACE_O_TRACESYSGOOD);
    system::set_signal_mask(system::all_signals);
    return result == 0;
}

void Events::collect() {
    int status = 0;
    for (pid_t id = 0; (id = waitpid(-1, &status, __WALL | WNOHANG)) > 0;) statuses_[id] = status;
}

void Events::wait(int64_t patience) {
    const int signal = take_signal(cancelling | signal_bit(SIGCHLD), patience);
    is_cancelled_ = is_cancelled_ || (signal > 0 && signal != SIGCHLD);
    // waitpid(-1) walks the list of all tracees, so we call it only after a timeout.
    if (signal < 0 && patience > 0) collect();
}

std::optional<int> Events::take(pid_t id) {
    int status = 0;
    const pid_t result = waitpid(id, &status, __WALL | WNOHANG);
    if (result == id) statuses_[id] = status;
    if (const auto found = statuses_.extract(id)) return found.mapped();
    // A thread that runs exec takes the id of the main one, and no end is reported for either.
    return result < 0 ? std::optional(0) : std::nullopt;
}

int Events::await(pid_t id) {
    for (;;) {
        if (const auto status = take(id)) return *status;
        wait(10 * system::millisecond);
    }
}

bool Events::is_cancelled() { return is_cancelled_ = is_cancelled_ || take_signal(cancelling, 0) > 0; }

void Events::forget_cancellation() {
    while (take_signal(cancelling, 0) > 0) {
    }
    is_cancelled_ = false;
}

}  // namespace mi::attach
