#include "control/watcher.h"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "control/memory_budget.h"
#include "control/protocol.h"

namespace mi::control {
namespace {

using system::call;

// With SA_NOCLDWAIT the scanner's end leaves no zombie, and its status comes with the signal.
void let_children_vanish() { system::set_signal_action(SIGCHLD, {.flags = SA_NOCLDWAIT | SA_NOCLDSTOP}); }

int run_scanner(void* assignment) {
    call(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL);
    return run_copy(*static_cast<Assignment*>(assignment));
}

// Returns the scanner's wait status, if it ends within `patience`.
std::optional<int> await_end(pid_t scanner, int64_t patience) {
    const system::SignalSet wanted = system::signal_bit(SIGCHLD);
    const timespec timeout = system::as_timespec(patience);
    siginfo_t info{};
    if (call(SYS_rt_sigtimedwait, &wanted, &info, &timeout, sizeof wanted) != SIGCHLD) return std::nullopt;
    if (info.si_pid == scanner && info.si_code > 0)
        return info.si_code == CLD_EXITED ? W_EXITCODE(info.si_status, 0) : W_EXITCODE(0, info.si_status);
    // Someone else's SIGCHLD may have taken the place of the scanner's.
    return call(SYS_waitid, P_PID, scanner, &info, WEXITED | WNOHANG, nullptr) == -ECHILD ? std::optional(0)
                                                                                          : std::nullopt;
}

void ask_program_to_stop(const Assignment& assignment, const system::Message& reason) {
    const pid_t program = assignment.process.id;
    CopyState& state = assignment.snapshot_log->copy;
    if (state.hold != CopyState::Hold::none || call(SYS_getppid) != program) return;
    state.reason_to_hold = reason;
    state.hold = CopyState::Hold::wanted;
    system::queue_signal(program, 0, control_signal, 0);
}

// Returns why the scan has failed, unless the scanner has reported its own outcome.
MemoryBudget::Reason follow(pid_t scanner, const Assignment& assignment, const MemoryBudget& budget) {
    for (system::Headroom room = assignment.process.headroom;;) {
        if (const auto status = await_end(scanner, budget.time_to_next_look(room)))
            return *status != 0 ? std::optional(describe_end_of_copy(*status)) : std::nullopt;
        room = system::measure_headroom();
        const auto to_stop = budget.reason_to_keep_stopped(room);
        const bool has_waited_enough = assignment.snapshot_log->copy.hold == CopyState::Hold::given_up;
        if (const auto reason = has_waited_enough ? to_stop : budget.reason_to_give_up(room)) {
            call(SYS_kill, scanner, SIGKILL);
            while (!await_end(scanner, system::second)) {
            }
            return reason;
        }
        if (to_stop) ask_program_to_stop(assignment, *to_stop);
    }
}

}  // namespace

int watch_copy(Assignment& assignment) {
    const MemoryBudget budget(assignment.process);
    let_children_vanish();
    alignas(16) char stack[freeze::copy_stack_size - (size_t{128} << 10)];
    const pid_t scanner =
        __clone(run_scanner, std::end(stack), CLONE_VM | CLONE_FILES | CLONE_UNTRACED | SIGCHLD, &assignment);
    assignment.snapshot_log->copy.scanner = std::max(scanner, 0);
    const auto failure = scanner > 0
                             ? follow(scanner, assignment, budget)
                             : system::Message("cannot start a process: ", system::describe_error(errno));
    if (failure && !assignment.snapshot_log->copy.has_reported) {
        remove_draft(*assignment.snapshot_log);
        report_failure_of_copy(assignment, failure->view());
    }
    return 0;
}

}  // namespace mi::control
