#include "waits/in_place.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/user.h>
#include <sys/wait.h>

#include "system/file.h"
#include "waits/call_site.h"
#include "waits/restart_block.h"
#include "waits/ring_waits.h"
#include "waits/terminals.h"
#include "waits/timeouts.h"

namespace mi::waits {
namespace {

// The zero and sign flags. No arithmetic sets both, a system call keeps them, and the test of its result
// changes them. So together they tell our repetition of a call from a new call at the same place.
constexpr greg_t repetition_mark = 0xc0;

bool is_repetition(greg_t flags) { return (flags & repetition_mark) == repetition_mark; }

Call call_in(const greg_t* registers, long number) {
    return Call::of(number, registers[REG_RDI], registers[REG_RSI], registers[REG_RDX], registers[REG_R10],
                    registers[REG_R8], registers[REG_R9]);
}

// The instruction leaves its return address in rcx, where nothing needs it.
bool has_just_failed(const greg_t* registers) {
    return registers[REG_RAX] == -EINTR && registers[REG_RCX] == registers[REG_RIP];
}

bool has_just_left_ring(const ucontext_t& context) {
    const greg_t* registers = context.uc_mcontext.gregs;
    return registers[REG_RCX] == registers[REG_RIP] &&
           may_have_left_ring_wait(call_in(registers, SYS_io_uring_enter), registers[REG_RAX]) &&
           number_of_call_before(context) == SYS_io_uring_enter;
}

bool kernel_keeps_deadline(const Call& call) {
    const long number = call.number;
    return timeout_argument(call) && (number == SYS_nanosleep || number == SYS_clock_nanosleep ||
                                      number == SYS_poll || number == SYS_futex);
}

// The registers may not change, so a call whose progress the kernel forgets starts again with its whole
// timeout. Nobody knows when it began. The time therefore counts from its first interruption, and the first
// one after that deadline ends it: late perhaps, but never early.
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

// The kernel repeats a read from a terminal with its whole timeout, so frequent snapshots would keep it from
// ever ending. The first one after its deadline ends it. `get_descriptor` is called only if it may be due.
template <class GetDescriptor>
bool is_overdue_read(long number, const CurrentWait& wait, GetDescriptor get_descriptor) {
    constexpr int64_t shortest_timeout = 100 * system::millisecond, longest_tick = 10 * system::millisecond;
    if (wait.began == 0 || (number != SYS_read && number != SYS_readv && number != SYS_preadv2)) return false;
    const int64_t waited = system::now_ns() - wait.began - longest_tick;
    const auto rule = waited >= shortest_timeout ? rule_of_terminal(get_descriptor()) : std::nullopt;
    return rule && rule->least == 0 && rule->timeout != 0 && waited >= rule->timeout;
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
    if (has_just_failed(registers) && current_wait.resumer != Resumer::interposer) {
        const auto number =
            current_wait.resumer == Resumer::handler_of_futex ? SYS_futex : number_of_call_before(context);
        if (!number || interruption_of(*number) == Interruption::none) return;
        const Call call = call_in(registers, *number);
        if (call.number == SYS_futex && !is_futex_wait(call)) return;
        if (is_overdue(call, call.integer(0), registers[REG_EFL], current_wait)) {
            registers[REG_RAX] = result_of_timeout(call.number);
            return;
        }
        registers[REG_RAX] = kernel_keeps_deadline(call) ? SYS_restart_syscall : call.number;
        registers[REG_RIP] -= syscall_length;
        registers[REG_EFL] |= repetition_mark;
    } else if (current_wait.resumer != Resumer::interposer && has_just_left_ring(context)) {
        wait_on_ring_again(call_in(registers, SYS_io_uring_enter), registers[REG_RAX], registers[REG_RIP],
                           registers[REG_EFL], &current_wait);
    } else if (is_about_to_repeat(context) &&
               is_overdue_read(registers[REG_RAX], current_wait,
                               [&] { return static_cast<int>(registers[REG_RDI]); }) &&
               is_syscall_at(registers[REG_RIP])) {
        registers[REG_RAX] = 0;
        registers[REG_RIP] += syscall_length;
    }
    // Also where the thread was about to make that call when the signal came.
    if (registers[REG_RAX] == SYS_restart_syscall && is_syscall_at(registers[REG_RIP]))
        return_to_restart(context);
}

void repeat_traced_call(pid_t process, pid_t thread, CurrentWait* wait) {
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
        if (wait == nullptr || !is_overdue_read(call.number, *wait, borrow_descriptor)) return;
        r.rax = 0;
    } else if (wait != nullptr && wait->resumer == Resumer::interposer) {
        // The kernel would leave the pause out of the time that select and ppoll have waited.
        const bool is_late = result == restart_unless_handled && timeout_argument(call).is_updated;
        if (is_late || result == -EINTR || result > 0) wait->was_cut_short = true;
        if (!is_late) return;
        r.rax = -EINTR;
    } else if (may_have_left_ring_wait(call, result) && r.rcx == r.rip) {
        wait_on_ring_again(call, r.rax, r.rip, r.eflags, wait);
    } else {
        if (result != -EINTR || interruption_of(call.number) == Interruption::none) return;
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
    const bool is_restartable = call.number == SYS_futex ? !is_futex_wait(call) || call.arguments[3] == 0
                                : kind == Interruption::of_descriptor ? !is_repetition(registers[REG_EFL])
                                                                      : kind == Interruption::none;
    return !is_restartable || (!handler_restarts_calls && can_block(call));
}

void fail_repeated_call(ucontext_t& context) {
    context.uc_mcontext.gregs[REG_RAX] = -EINTR;
    context.uc_mcontext.gregs[REG_RIP] += syscall_length;
}

void keep_call_failed(ucontext_t& context) {
    greg_t* registers = context.uc_mcontext.gregs;
    if ((has_just_failed(registers) && is_syscall_at(registers[REG_RIP] - syscall_length)) ||
        has_just_left_ring(context))
        registers[REG_RCX] = 0;
}

}  // namespace mi::waits
