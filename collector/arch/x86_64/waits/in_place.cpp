#include "waits/in_place.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/user.h>
#include <sys/wait.h>

#include "arch/waits/call_site.h"
#include "arch/waits/detour.h"
#include "system/file.h"
#include "system/glibc_layout.h"
#include "waits/idle_wake_ups.h"
#include "waits/restart_block.h"
#include "waits/ring_waits.h"
#include "waits/terminals.h"
#include "waits/timeouts.h"

namespace mi::waits {
namespace {

// We mark a repeated call by setting both the zero and the sign flag. No arithmetic sets both, a system call
// preserves them, and the caller's test of the result changes them. So the mark distinguishes our repetition
// from a new call at the same instruction.
constexpr greg_t repetition_mark = 0xc0;

bool is_repetition(greg_t flags) { return (flags & repetition_mark) == repetition_mark; }

Call call_in(const greg_t* registers, long number) {
    return Call::of(number, registers[REG_RDI], registers[REG_RSI], registers[REG_RDX], registers[REG_R10],
                    registers[REG_R8], registers[REG_R9]);
}

// The `syscall` instruction leaves its return address in rcx, so rcx equals rip right after a call.
bool has_just_returned(const greg_t* registers) { return registers[REG_RCX] == registers[REG_RIP]; }

// After EINTR, any other call has done nothing.
bool can_be_repeated(const Call& call) {
    return call.number == SYS_futex ? is_futex_wait(call) : call.number != SYS_close && call.number >= 0;
}

bool kernel_keeps_deadline(const Call& call) {
    const long number = call.number;
    return timeout_argument(call) && (number == SYS_nanosleep || number == SYS_clock_nanosleep ||
                                      number == SYS_poll || number == SYS_futex);
}

// Whether a call that we keep repeating has passed its deadline. Its argument registers must not change, so
// if the kernel does not track the remaining time, each repetition starts with the full timeout. We do not
// know when the call began. So the deadline counts from its first interruption, and the first interruption
// after the deadline ends it: perhaps late, but never early.
bool is_overdue(const Call& call, long own_descriptor, greg_t flags, CurrentWait& wait) {
    if (is_repetition(flags)) return wait.deadline != 0 && system::now_ns() >= wait.deadline;
    std::optional<int64_t> timeout;
    if (interruption_of(call.number) == Interruption::of_descriptor) {
        timeout = socket_timeout(own_descriptor, is_output(call.number));
    } else if (!timeout_argument(call).is_updated && !kernel_keeps_deadline(call)) {
        timeout = read_timeout(call);
    }
    wait.deadline = timeout ? system::now_ns() + *timeout : 0;
    return false;
}

template <class Register>
void wait_on_ring_again(const Call& call, Register& rax, Register& rip, Register& flags, CurrentWait* wait) {
    if (wait != nullptr && is_overdue(call, -1, static_cast<greg_t>(flags), *wait)) return;
    flags |= repetition_mark;
    if (rax > 0) {
        rip = static_cast<Register>(ring_detour());
    } else {
        rax = SYS_io_uring_enter;
        rip -= syscall_length;
    }
}

template <class Register>
bool take_detour(long number, Register& rip, Register& r11, Register rsp, uintptr_t thread_pointer) {
    const auto detour = thread_pointer != 0 ? plan_detour(number, rip, rsp, thread_pointer) : std::nullopt;
    if (!detour) return false;
    rip = static_cast<Register>(detour->rip);
    r11 = static_cast<Register>(detour->r11);
    return true;
}

bool take_detour(long number, greg_t* registers) {
    return take_detour(number, registers[REG_RIP], registers[REG_R11], registers[REG_RSP],
                       system::thread_pointer());
}

// The kernel repeats a read from a terminal with its whole timeout, so such a read is made to fail, and is
// finished by us. `get_descriptor` is called only for a read.
template <class GetDescriptor>
bool is_timed_read(long number, GetDescriptor get_descriptor) {
    if (number != SYS_read && number != SYS_readv && number != SYS_preadv2) return false;
    const auto rule = rule_of_terminal(get_descriptor());
    return rule && rule->least == 0 && rule->timeout != 0;
}

// Hands the read over to its interposer, or returns false if it has none. It may have one even if `resumer`
// was reset by a handler with SA_RESTART.
bool leave_read_to_interposer(CurrentWait& wait) {
    if (wait.began == 0 || wait.was_ended) return false;
    wait.resumer = Resumer::interposer;
    wait.was_cut_short = wait.restarts = true;
    return true;
}

void go_on_after(const Call& call, greg_t* registers) {
    const long result = registers[REG_RAX];
    if (needs_detour(call, result) && take_detour(call.number, registers)) return;
    if (may_have_left_ring_wait(call, result))
        return wait_on_ring_again(call, registers[REG_RAX], registers[REG_RIP], registers[REG_EFL],
                                  &current_wait);
    if (result != -EINTR || !can_be_repeated(call)) return;
    if (is_overdue(call, call.integer(0), registers[REG_EFL], current_wait)) {
        registers[REG_RAX] = result_of_timeout(call.number);
        return;
    }
    registers[REG_RAX] = kernel_keeps_deadline(call) ? SYS_restart_syscall : call.number;
    registers[REG_RIP] -= syscall_length;
    registers[REG_EFL] |= repetition_mark;
}

void hold_back_signals(pid_t thread, CurrentWait& wait) {
    system::SignalSet mask = 0;
    if (wait.mask == nullptr || system::call(SYS_ptrace, PTRACE_GETSIGMASK, thread, sizeof mask, &mask) != 0)
        return;
    if (const system::SignalSet wider = wait.hold_back(mask); wider != mask)
        system::call(SYS_ptrace, PTRACE_SETSIGMASK, thread, sizeof wider, &wider);
}

bool can_block(int descriptor) {
    struct stat status {};
    return system::call(SYS_fstat, descriptor, &status) == 0 && !S_ISREG(status.st_mode) &&
           !S_ISBLK(status.st_mode) && (system::call(SYS_fcntl, descriptor, F_GETFL) & O_NONBLOCK) == 0;
}

// Only these can fail with EINTR. Others, such as fork, are repeated whatever the handler's flags.
bool can_block(const Call& call) {
    switch (call.number) {
        case SYS_futex:
            return is_futex_wait(call);
        case SYS_wait4:
            return (call.integer(2) & WNOHANG) == 0;
        case SYS_waitid:
            return (call.integer(3) & WNOHANG) == 0;
        case SYS_flock:
            return (call.integer(1) & (LOCK_NB | LOCK_UN)) == 0;
        case SYS_fcntl:
            return call.integer(1) == F_SETLKW || call.integer(1) == F_OFD_SETLKW;
        case SYS_open:
        case SYS_openat:
        case SYS_openat2:
        case SYS_creat:
        case SYS_futex_waitv:
        case SYS_mq_timedsend:
        case SYS_mq_timedreceive:
        case SYS_splice:
        case SYS_tee:
        case SYS_vmsplice:
            return true;
        case SYS_ioctl:
            return can_block(call.integer(0));
        default:
            return interruption_of(call.number) == Interruption::of_descriptor && !asks_not_to_wait(call) &&
                   can_block(call.integer(0));
    }
}

}  // namespace

void repeat_interrupted_call(ucontext_t& context) {
    greg_t* registers = context.uc_mcontext.gregs;
    complete_return_to_restart(context);
    const long result = registers[REG_RAX];
    if (has_just_returned(registers) && current_wait.resumer == Resumer::handler_of_futex) {
        if (result == -EINTR) go_on_after(call_in(registers, SYS_futex), registers);
    } else if (has_just_returned(registers) && current_wait.resumer == Resumer::handler) {
        const auto number = result == -EINTR || result >= 0 ? number_of_call_before(context) : std::nullopt;
        if (number) go_on_after(call_in(registers, *number), registers);
    } else if (is_about_to_repeat(context) && is_syscall_at(registers[REG_RIP]) &&
               is_timed_read(result, [&] { return static_cast<int>(registers[REG_RDI]); }) &&
               (leave_read_to_interposer(current_wait) || take_detour(result, registers))) {
        registers[REG_RAX] = -EINTR;
        if (is_about_to_repeat(context)) registers[REG_RIP] += syscall_length;
    }
    // This also covers a thread that was about to call restart_syscall when the signal arrived.
    const bool restarts = registers[REG_RAX] == SYS_restart_syscall && is_syscall_at(registers[REG_RIP]);
    leave_our_signals_to_others(context.uc_sigmask.__val[0]);
    if (restarts) return_to_restart(context);
}

void note_traced_thread(uintptr_t thread_pointer) {
    if (thread_pointer != 0) system::glibc::in_thread(thread_pointer, current_wait).was_disturbed = true;
}

void repeat_traced_call(pid_t process, pid_t thread, uintptr_t thread_pointer) {
    CurrentWait* wait =
        thread_pointer != 0 ? &system::glibc::in_thread(thread_pointer, current_wait) : nullptr;
    if (wait != nullptr) hold_back_signals(thread, *wait);
    user_regs_struct r{};
    if (system::call(SYS_ptrace, PTRACE_GETREGS, thread, nullptr, &r) != 0) return;
    const Call call = Call::of(static_cast<long>(r.orig_rax), r.rdi, r.rsi, r.rdx, r.r10, r.r8, r.r9);
    const auto result = static_cast<long>(r.rax);
    // With these results the kernel starts a call again; with the second, only unless a handler has to run.
    constexpr long restart = -512, restart_unless_handled = -514;  // ERESTARTSYS, ERESTARTNOHAND
    // The helper has none of the program's descriptors.
    system::File borrowed;
    const auto borrow_descriptor = [&] {
        const system::File handle(system::call(SYS_pidfd_open, process, 0));
        borrowed = system::File(system::call(SYS_pidfd_getfd, handle.descriptor(), r.rdi, 0));
        return borrowed.descriptor();
    };

    if (result == restart) {
        if (wait == nullptr || !is_timed_read(call.number, borrow_descriptor) ||
            !(leave_read_to_interposer(*wait) ||
              take_detour(call.number, r.rip, r.r11, r.rsp, thread_pointer)))
            return;
        r.rax = -EINTR;
    } else if (wait != nullptr && wait->resumer == Resumer::interposer) {
        // Let the interposer finish select and ppoll too. A restart by the kernel would not count the pause
        // as time waited.
        const bool is_late = result == restart_unless_handled && timeout_argument(call).is_updated;
        if (is_late || result == -EINTR || result > 0) wait->was_cut_short = true;
        if (!is_late) return;
        r.rax = -EINTR;
    } else if (r.rcx == r.rip && needs_detour(call, result) &&
               take_detour(call.number, r.rip, r.r11, r.rsp, thread_pointer)) {
        // Nothing more to change: the detour expects the call's result in rax.
    } else if (may_have_left_ring_wait(call, result) && r.rcx == r.rip) {
        wait_on_ring_again(call, r.rax, r.rip, r.eflags, wait);
    } else {
        if (result != -EINTR || !can_be_repeated(call)) return;
        const int socket =
            interruption_of(call.number) == Interruption::of_descriptor ? borrow_descriptor() : -1;
        if (wait != nullptr && is_overdue(call, socket, static_cast<greg_t>(r.eflags), *wait)) {
            r.rax = result_of_timeout(call.number);
        } else {
            r.rax = restart_unless_handled;
            r.eflags |= repetition_mark;
        }
    }
    system::call(SYS_ptrace, PTRACE_SETREGS, thread, nullptr, &r);
}

bool is_about_to_repeat(const ucontext_t& context) {
    const greg_t* registers = context.uc_mcontext.gregs;
    return registers[REG_RCX] == registers[REG_RIP] + syscall_length;
}

// In a tight loop, a thread that is about to make a new call can look the same. It is harmless to end that
// one too, provided that it is a call that can block.
bool would_end_repeated_call(const ucontext_t& context, bool handler_restarts_calls) {
    const greg_t* registers = context.uc_mcontext.gregs;
    if (!is_syscall_at(registers[REG_RIP])) return false;
    const Call call = call_in(registers, registers[REG_RAX]);
    if (call.number == SYS_restart_syscall) return true;
    const Interruption kind = interruption_of(call.number);
    if (kind == Interruption::of_work) return false;
    const bool is_restartable = call.number == SYS_futex
                                    ? !is_futex_wait(call) || call.arguments[3] == 0
                                    : (kind == Interruption::of_descriptor || kind == Interruption::none) &&
                                          !is_repetition(registers[REG_EFL]);
    return !is_restartable || (!handler_restarts_calls && can_block(call));
}

void fail_repeated_call(ucontext_t& context) {
    context.uc_mcontext.gregs[REG_RAX] = -EINTR;
    context.uc_mcontext.gregs[REG_RIP] += syscall_length;
}

void keep_result(ucontext_t& context) {
    greg_t* registers = context.uc_mcontext.gregs;
    if (has_just_returned(registers) && is_syscall_at(registers[REG_RIP] - syscall_length))
        registers[REG_RCX] = 0;
}

}  // namespace mi::waits
