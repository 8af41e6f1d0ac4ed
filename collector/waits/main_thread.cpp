#include "waits/main_thread.h"

#include <sys/single_threaded.h>
#include <sys/wait.h>

#include <optional>

#include "system/file.h"
#include "system/lock.h"
#include "system/proc_maps.h"
#include "system/text.h"
#include "waits/current_wait.h"
#include "waits/idle_wake_ups.h"

namespace mi::waits {
namespace {

using system::SignalSet;

// A thread that has taken a signal may wait this long for a processor before its handler starts.
constexpr int64_t aftermath = 200 * system::millisecond;

// While the main thread is in one of our handlers: the signals that it had unblocked before. SIGKILL is
// always included, so 0 means that it is not in a handler.
constinit std::atomic<SignalSet> open_in_main_thread{0};

// A thread cannot queue a signal to another with the kernel's own siginfo, so the siginfo is handed over
// here.
struct Passed {
    std::atomic<bool> is_under_way;
    siginfo_t info;
};
Passed passed[NSIG];

constinit std::atomic<SignalSet> queued_for_process{0};

bool is_callers_child(pid_t child) {
    siginfo_t unused{};
    constexpr int any_state = WEXITED | WSTOPPED | WCONTINUED;
    return system::call(SYS_waitid, P_PID, child, &unused, any_state | WNOHANG | WNOWAIT | __WNOTHREAD,
                        nullptr) == 0;
}

// A timer may signal one thread, and one that counts CPU time signals whichever is running.
bool is_timer_of_process(int id) {
    char buffer[1024];
    std::string_view timers = system::File::open("/proc/self/timers").read(buffer);
    const size_t start = timers.find(system::Text<32>("ID: ", id, "\n").view());
    if (start == std::string_view::npos) return false;
    timers.remove_prefix(start);
    const std::string_view clock = system::status_field(timers, "ClockID");
    return system::status_field(timers, "notify").starts_with("signal/pid") && !clock.starts_with('-') &&
           clock != "2" && clock != "3";
}

bool is_for_main_thread(int signal, const siginfo_t& info) {
    switch (info.si_code) {
        case SI_USER:  // also what a thread's failed write sends to that thread
            return signal != SIGPIPE && signal != SIGXFSZ;
        case SI_QUEUE:
            return info.si_pid != system::process_id() ||
                   (queued_for_process & system::signal_bit(signal)) != 0;
        case SI_TIMER:
            return is_timer_of_process(info.si_timerid);
        case SI_KERNEL:
            return signal == SIGALRM || signal == SIGINT || signal == SIGQUIT || signal == SIGHUP ||
                   signal == SIGWINCH || signal == SIGTSTP || signal == SIGCONT;
        default:
            return signal == SIGCHLD && info.si_code > 0 && !is_callers_child(info.si_pid);
    }
}

// Empty if another thread is asking.
std::optional<SignalSet> mask_of_main_thread() {
    static constinit system::Lock lock;
    static char buffer[8192];  // a handler's stack may be small
    if (!lock.try_lock()) return std::nullopt;
    const std::string_view status = system::File::open("/proc/self/status").read(buffer);
    const std::string_view blocked = system::status_field(status, "SigBlk");
    const bool has_ended = blocked.empty() || system::status_field(status, "State").starts_with('Z');
    const SignalSet mask =
        has_ended ? ~system::signal_bit(__SIGRTMIN + 1) : system::leading_number(blocked, 16);
    lock.unlock();
    return mask;
}

bool main_thread_takes(int signal) {
    for (int tries = 0; tries < 50; tries++, system::nap(100 * system::microsecond)) {
        if (const SignalSet open = open_in_main_thread; open != 0)
            return (open & system::signal_bit(signal)) != 0;
        // Programs cannot block signal 33. If it is blocked, the main thread is entering or leaving our
        // handler, so try again.
        const auto mask = mask_of_main_thread();
        if (mask && (*mask & system::signal_bit(__SIGRTMIN + 1)) == 0)
            return (*mask & system::signal_bit(signal)) == 0;
    }
    return false;
}

}  // namespace

Disturbance::Disturbance(const ucontext_t& context)
    : is_main_thread_(system::thread_id() == system::process_id()) {
    if (is_main_thread_)
        open_in_main_thread =
            ~current_wait.read_mask().value_or(context.uc_sigmask.__val[0]) | system::signal_bit(SIGKILL);
    note_disturbance();
}

Disturbance::~Disturbance() {
    note_disturbance();
    if (is_main_thread_) open_in_main_thread = 0;
}

void forget_disturbances() {
    last_disturbance = 0;
    known_threads = 0;
    open_in_main_thread = 0;
    for (Passed& slot : passed) {
        if (slot.is_under_way) slot.is_under_way = false;
    }
}

void note_queued_for_process(int signal) {
    if (signal > 0 && signal < NSIG) queued_for_process |= system::signal_bit(signal);
}

bool pass_to_main_thread(int signal, siginfo_t& info, uintptr_t installed) {
    if (!has_disturbed_threads() || __libc_single_threaded != 0) return false;
    Passed& slot = passed[signal];
    if (info.si_code == SI_QUEUE && info.si_value.sival_ptr == &slot) {
        info = slot.info;
        slot.is_under_way = false;
        return false;
    }
    const pid_t process = system::process_id();
    const bool is_recent = open_in_main_thread != 0 || system::now_ns() - last_disturbance < aftermath;
    if (!is_recent || system::thread_id() == process || !is_for_main_thread(signal, info)) return false;
    system::SignalAction action = system::signal_action(signal);
    const bool was_reset = action.handler == 0 && (action.flags & SA_RESETHAND) != 0;
    if (!(action.has_handler() || was_reset) || !main_thread_takes(signal) ||
        slot.is_under_way.exchange(true))
        return false;
    slot.info = info;
    action.handler = installed;
    if (was_reset) system::set_signal_action(signal, action);
    if (system::queue_signal(process, process, signal, system::address_of(&slot)) == 0) return true;
    slot.is_under_way = false;
    return false;
}

}  // namespace mi::waits
