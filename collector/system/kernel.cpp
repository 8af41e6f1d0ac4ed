#include "system/kernel.h"

#include <linux/futex.h>
#include <sys/mman.h>

#include "system/other_process.h"

namespace mi::system {

void exit_process(int status) {
    for (;;) call(SYS_exit_group, status);
}

void* map_pages(size_t size) {
    const long result = call(SYS_mmap, nullptr, size, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return failed(result) ? nullptr : pointer_to(result);
}

void* map_shared_pages(size_t size) {
    const long result =
        call(SYS_mmap, nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    return failed(result) ? nullptr : pointer_to(result);
}

bool is_readable(uintptr_t address) {
    if (other_process != nullptr) return other_process->is_readable(address);
    // rt_sigprocmask reads the set before it rejects an invalid operation, so it fails with EINVAL if the
    // address is readable and with EFAULT if not. Every seccomp profile allows this call.
    constexpr int no_such_operation = -1;
    return address != 0 &&
           call(SYS_rt_sigprocmask, no_such_operation, address, nullptr, sizeof(SignalSet)) == -EINVAL;
}

int64_t now_ns(clockid_t clock) {
    timespec time{};
    call(SYS_clock_gettime, clock, &time);
    return time.tv_sec * second + time.tv_nsec;
}

int64_t coarse_tick() {
    timespec tick{};
    call(SYS_clock_getres, CLOCK_MONOTONIC_COARSE, &tick);
    return tick.tv_nsec;
}

void nap(int64_t ns) {
    timespec time = as_timespec(ns);
    call(SYS_ppoll, nullptr, 0, &time, nullptr, 0);
}

// These do not use FUTEX_PRIVATE_FLAG, since the kernel's wake-up for CLONE_CHILD_CLEARTID reaches only
// shared futex waits.
void wait_while(std::atomic<int>& word, int value) { call(SYS_futex, &word, FUTEX_WAIT, value, nullptr); }
void wake(std::atomic<int>& word, int waiters) { call(SYS_futex, &word, FUTEX_WAKE, waiters); }

SignalSet set_signal_mask(SignalSet mask, int how) {
    SignalSet before = 0;
    call(SYS_rt_sigprocmask, how, &mask, &before, sizeof mask);
    return before;
}

SignalSet pending_signals() {
    SignalSet pending = 0;
    call(SYS_rt_sigpending, &pending, sizeof pending);
    return pending;
}

SignalAction SignalAction::calling(SignalHandler function, unsigned long flags, SignalSet mask) {
    constexpr unsigned long has_restorer = 0x04000000;
    return {reinterpret_cast<uintptr_t>(function), flags | SA_SIGINFO | has_restorer, mi_signal_return, mask};
}

SignalAction signal_action(int number) {
    SignalAction action;
    call(SYS_rt_sigaction, number, nullptr, &action, sizeof(SignalSet));
    return action;
}

SignalAction set_signal_action(int number, const SignalAction& action) {
    SignalAction before;
    call(SYS_rt_sigaction, number, &action, &before, sizeof(SignalSet));
    return before;
}

long queue_signal(pid_t process, pid_t thread, int number, uint64_t value) {
    siginfo_t info{};
    info.si_code = SI_QUEUE;
    info.si_pid = process;
    info.si_value.sival_ptr = pointer_to(value);
    if (thread == 0) return call(SYS_rt_sigqueueinfo, process, number, &info);
    return call(SYS_rt_tgsigqueueinfo, process, thread, number, &info);
}

}  // namespace mi::system
