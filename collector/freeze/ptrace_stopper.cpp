#include "freeze/ptrace_stopper.h"

#include <sys/ptrace.h>
#include <sys/wait.h>

#include "freeze/waits.h"

namespace mi::freeze {

bool PtraceStopper::ask(pid_t thread) {
    return system::call(SYS_ptrace, PTRACE_SEIZE, thread, nullptr, 0) == 0 &&
           system::call(SYS_ptrace, PTRACE_INTERRUPT, thread, nullptr, nullptr) == 0;
}

void PtraceStopper::collect(FrozenProcess& process) {
    int status = 0;
    for (long found = 0; (found = system::call(SYS_wait4, -1, &status, __WALL | WNOHANG, nullptr)) > 0;) {
        if (!WIFSTOPPED(status)) continue;
        const auto thread = static_cast<pid_t>(found);
        const bool for_a_signal = status >> 16 == 0;
        stopped_.push_back({thread, for_a_signal ? WSTOPSIG(status) : 0});
        if (!read_traced_thread(process.add_thread(thread)))
            process.threads.resize(process.threads.size() - 1);
    }
}

void PtraceStopper::release() {
    for (const Stopped& each : stopped_) {
        resume_traced_wait(each.thread);
        system::call(SYS_ptrace, PTRACE_DETACH, each.thread, nullptr, each.signal);
    }
}

}  // namespace mi::freeze
