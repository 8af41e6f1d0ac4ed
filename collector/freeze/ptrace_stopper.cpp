#include "freeze/ptrace_stopper.h"

#include <sys/ptrace.h>
#include <sys/wait.h>

#include "system/glibc_layout.h"
#include "waits/in_place.h"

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
        ThreadState& state = process.add_thread(thread);
        const bool is_alive = read_traced_thread(state);
        stopped_.push_back({thread, for_a_signal ? WSTOPSIG(status) : 0, state.thread_pointer});
        if (!is_alive) process.threads.resize(process.threads.size() - 1);
    }
}

void PtraceStopper::release(pid_t process) {
    waits::note_disturbance();
    for (const Stopped& each : stopped_) {
        const bool has_our_data =
            system::is_readable(each.thread_pointer) && system::glibc::is_descriptor(each.thread_pointer);
        waits::repeat_traced_call(process, each.thread, has_our_data ? each.thread_pointer : 0);
        system::call(SYS_ptrace, PTRACE_DETACH, each.thread, nullptr, each.signal);
    }
}

}  // namespace mi::freeze
