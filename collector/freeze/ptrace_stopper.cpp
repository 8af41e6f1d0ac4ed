#include "freeze/ptrace_stopper.h"

#include <sys/ptrace.h>
#include <sys/wait.h>

#include "system/glibc_layout.h"
#include "waits/in_place.h"

namespace mi::freeze {
namespace {

// 0 for a thread without thread-local data of ours.
uintptr_t if_descriptor(uintptr_t thread_pointer) {
    return system::is_readable(thread_pointer) && system::glibc::is_descriptor(thread_pointer)
               ? thread_pointer
               : 0;
}

}  // namespace

bool PtraceStopper::ask(pid_t thread) {
    if (system::call(SYS_ptrace, PTRACE_SEIZE, thread, nullptr, 0) != 0) return false;
    asked_.push_back(thread);
    return system::call(SYS_ptrace, PTRACE_INTERRUPT, thread, nullptr, nullptr) == 0;
}

// Waits for one thread by its id, since waiting for any tracee makes the kernel look at all of them each
// time.
bool PtraceStopper::collect_one(pid_t thread, FrozenProcess& process) {
    int status = 0;
    const long found = system::call(SYS_wait4, thread, &status, __WALL | WNOHANG, nullptr);
    if (found <= 0 || !WIFSTOPPED(status)) return found != 0;
    const bool for_a_signal = status >> 16 == 0;
    ThreadState& state = process.add_thread(thread);
    const bool is_alive = read_traced_thread(state);
    stopped_.push_back({thread, for_a_signal ? WSTOPSIG(status) : 0, state.thread_pointer});
    waits::note_traced_thread(if_descriptor(state.thread_pointer));
    if (!is_alive) process.threads.resize(process.threads.size() - 1);
    return true;
}

void PtraceStopper::collect(FrozenProcess& process) {
    size_t left = 0;
    for (const pid_t thread : asked_) {
        if (!collect_one(thread, process)) asked_[left++] = thread;
    }
    asked_.resize(left);
}

void PtraceStopper::release(pid_t process) {
    for (size_t index = stopped_.size(); index-- > 0;) {
        const Stopped& each = stopped_[index];
        waits::note_disturbance();
        waits::repeat_traced_call(process, each.thread, if_descriptor(each.thread_pointer));
        system::call(SYS_ptrace, PTRACE_DETACH, each.thread, nullptr, each.signal);
    }
}

}  // namespace mi::freeze
