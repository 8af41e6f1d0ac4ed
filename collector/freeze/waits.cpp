#include "freeze/waits.h"

#include <sys/ptrace.h>
#include <sys/user.h>

#include <cstring>
#include <optional>
#include <string_view>

#include "freeze/socket_waits.h"
#include "freeze/thread_state.h"
#include "freeze/timed_wait.h"
#include "system/glibc_layout.h"

// nanosleep, poll and timed futex waits keep their deadline in the kernel, for restart_syscall. Returning
// from a handler erases it, so mi_restart_syscall restores the thread by hand and then returns to the
// program's own `syscall` instruction with that call's number. Once signals are unblocked, all that is left
// to restore lies in a Departure on top of the stack.
extern "C" {
[[noreturn]] void mi_restart_syscall(const greg_t* registers, const void* vector_area, uint64_t features,
                                     mi::system::SignalSet mask);
extern const char mi_restart_unblocked[], mi_restart_end[];
}

asm(R"(
    .pushsection .text
    .globl mi_restart_syscall, mi_restart_unblocked, mi_restart_end
    .hidden mi_restart_syscall, mi_restart_unblocked, mi_restart_end
    .type mi_restart_syscall, @function
mi_restart_syscall:
    .cfi_startproc
    .cfi_signal_frame
    .cfi_undefined %rip
    mov %edx, %eax
    shr $32, %rdx
    xrstor64 (%rsi)
    mov 120(%rdi), %rsp
    sub $176, %rsp
    mov %rcx, 40(%rsp)
    mov 128(%rdi), %rax
    mov %rax, (%rsp)
    mov 64(%rdi), %rax
    mov %rax, 8(%rsp)
    mov 72(%rdi), %rax
    mov %rax, 16(%rsp)
    mov 96(%rdi), %rax
    mov %rax, 24(%rsp)
    mov 16(%rdi), %rax
    mov %rax, 32(%rsp)
    mov (%rdi), %r8
    mov 8(%rdi), %r9
    mov 32(%rdi), %r12
    mov 40(%rdi), %r13
    mov 48(%rdi), %r14
    mov 56(%rdi), %r15
    mov 80(%rdi), %rbp
    mov 88(%rdi), %rbx
    .cfi_def_cfa %rsp, 176
    .cfi_offset %rip, -176
    mov $2, %edi
    lea 40(%rsp), %rsi
    xor %edx, %edx
    mov $8, %r10d
    mov $14, %eax
    syscall
mi_restart_unblocked:
    mov 8(%rsp), %rdi
    mov 16(%rsp), %rsi
    mov 24(%rsp), %rdx
    mov 32(%rsp), %r10
    mov $219, %eax
    ret $168
mi_restart_end:
    .cfi_endproc
    .size mi_restart_syscall, . - mi_restart_syscall
    .popsection
)");

namespace mi::freeze {
namespace {

struct Departure {
    greg_t rip, rdi, rsi, rdx, r10;
    system::SignalSet mask;
    char red_zone[system::red_zone];
};
static_assert(sizeof(Departure) == 176 && SYS_restart_syscall == 219 && SYS_rt_sigprocmask == 14);
static_assert(REG_R8 == 0 && REG_R10 == 2 && REG_RDI == 8 && REG_RDX == 12 && REG_RSP == 15 && REG_RIP == 16);

constexpr int syscall_length = 2;
// Tells our next handler, whose signal may be pending already, that a wait is to stay ended. It goes in rcx,
// which each system call overwrites.
constexpr greg_t ended_for_good = -EINTR;

// Calls that have done nothing when they fail with EINTR. Those on sockets do so only under a timeout.
bool is_wait(long number) {
    constexpr long waits[] = {
        SYS_pause,      SYS_rt_sigsuspend, SYS_rt_sigtimedwait, SYS_nanosleep,     SYS_clock_nanosleep,
        SYS_futex,      SYS_poll,          SYS_ppoll,           SYS_select,        SYS_pselect6,
        SYS_epoll_wait, SYS_epoll_pwait,   SYS_epoll_pwait2,    SYS_msgrcv,        SYS_msgsnd,
        SYS_semop,      SYS_semtimedop,    SYS_io_getevents,    SYS_io_pgetevents, SYS_io_uring_enter,
        SYS_read,       SYS_readv,         SYS_write,           SYS_writev,        SYS_recvfrom,
        SYS_recvmsg,    SYS_recvmmsg,      SYS_sendto,          SYS_sendmsg,       SYS_sendmmsg,
        SYS_accept,     SYS_accept4,       SYS_connect};
    return std::ranges::find(waits, number) != std::end(waits);
}

bool kernel_keeps_deadline(long number, const greg_t* registers) {
    return number == SYS_nanosleep || number == SYS_poll ||
           (number == SYS_futex && registers[REG_R10] != 0) ||
           (number == SYS_clock_nanosleep && (registers[REG_RSI] & TIMER_ABSTIME) == 0);
}

template <class Register>
void shorten_timeout(long number, TimedWait& wait, Register& fourth_argument) {
    if (wait.deadline == 0) return;
    wait.update();
    if ((number == SYS_epoll_wait || number == SYS_epoll_pwait) && static_cast<int>(fourth_argument) > 0) {
        fourth_argument = wait.remaining_ms();
    }
}

bool code_is(uintptr_t address, std::string_view bytes) {
    return system::is_readable(system::page_down(address)) &&
           system::is_readable(system::page_down(address + bytes.size() - 1)) &&
           memcmp(system::pointer_to(address), bytes.data(), bytes.size()) == 0;
}

bool is_syscall(uintptr_t address) { return code_is(address, "\x0f\x05"); }

// The kernel has replaced the call's number with its result, but the code still shows it: `mov $N,%eax` or
// `xor %eax,%eax`, then at most two argument loads from the stack, then `syscall`.
std::optional<long> number_of_call(uintptr_t syscall) {
    using namespace std::string_view_literals;
    uintptr_t end = syscall;
    for (int loads = 0; loads <= 2; loads++) {
        if (code_is(end - 5, "\xb8") && code_is(end - 2, "\0\0"sv))
            return *system::pointer_to<const uint16_t>(end - 4);
        // `xor %r8d,%r8d` ends in the same bytes.
        if (code_is(end - 2, "\x31\xc0") && !code_is(end - 3, "\x45")) return SYS_read;
        if (!code_is(end - 4, "\x8b\x7c\x24") && !code_is(end - 4, "\x8b\x74\x24") &&
            !code_is(end - 4, "\x8b\x54\x24")) {
            break;
        }
        end -= code_is(end - 5, "\x48") ? 5 : 4;
    }
    return std::nullopt;
}

// Such a signal would have ended the wait, had our handler not held it back.
bool programs_signal_is_due(system::SignalSet mask, system::SignalSet own_signals) {
    return system::has_handler_among(system::pending_signals() & ~mask & ~own_signals);
}

// The address of the mask that a call waits under, or 0.
uintptr_t mask_of_call(long number, const greg_t* registers) {
    switch (number) {
        case SYS_rt_sigsuspend:
            return registers[REG_RDI];
        case SYS_ppoll:
            return registers[REG_R10];
        case SYS_epoll_pwait:
        case SYS_epoll_pwait2:
            return registers[REG_R8];
        case SYS_pselect6:
            return system::is_readable(registers[REG_R9]) ? system::word_at(registers[REG_R9]) : 0;
        default:
            return 0;
    }
}

// Then a handler of the program's has ended the wait, and its return has let our signal in.
bool call_had_blocked(int signal, long number, const greg_t* registers) {
    const uintptr_t mask = mask_of_call(number, registers);
    return system::is_readable(mask) && (system::word_at(mask) & system::signal_bit(signal)) != 0;
}

// Makes a thread that was caught inside mi_restart_syscall look as if it had got to the end.
void finish_departure(greg_t* registers) {
    const system::Range last_steps{system::address_of(mi_restart_unblocked),
                                   system::address_of(mi_restart_end)};
    if (!last_steps.contains(registers[REG_RIP])) return;
    const auto& departure = *system::pointer_to<const Departure>(registers[REG_RSP]);
    registers[REG_RIP] = departure.rip;
    registers[REG_RDI] = departure.rdi;
    registers[REG_RSI] = departure.rsi;
    registers[REG_RDX] = departure.rdx;
    registers[REG_R10] = departure.r10;
    registers[REG_RAX] = SYS_restart_syscall;
    registers[REG_RSP] += sizeof departure;
}

}  // namespace

void resume_wait(int signal, ucontext_t& context, system::SignalSet own_signals) {
    greg_t* registers = context.uc_mcontext.gregs;
    const system::SignalSet mask = context.uc_sigmask.__val[0];
    finish_departure(registers);

    if (registers[REG_RAX] == -EINTR && is_syscall(registers[REG_RIP] - syscall_length)) {
        const Detour* detour = detour_at(registers[REG_RIP], registers[REG_RSP]);
        const auto number =
            detour != nullptr ? detour->number : number_of_call(registers[REG_RIP] - syscall_length);
        if (!number || !is_wait(*number) || registers[REG_RCX] == ended_for_good) return;
        if (programs_signal_is_due(mask, own_signals) || call_had_blocked(signal, *number, registers)) {
            registers[REG_RCX] = ended_for_good;
            return;
        }
        if (detour == nullptr && take_detour(*number, registers)) return;
        if (detour != nullptr && detour->has_expired()) {
            registers[REG_RAX] = -EAGAIN;
            return;
        }
        shorten_timeout(*number, timed_wait, registers[REG_R10]);
        registers[REG_RAX] = kernel_keeps_deadline(*number, registers) ? SYS_restart_syscall : *number;
        registers[REG_RIP] -= syscall_length;
    }
    // Also where the thread was about to make that call when the signal came. Should one of the program's
    // handlers run first, the call fails with EINTR, as it should.
    if (registers[REG_RAX] == SYS_restart_syscall && is_syscall(registers[REG_RIP]) &&
        saved_features(context) != 0) {
        if (system::is_disarmed_in_handlers(context.uc_stack))
            system::call(SYS_sigaltstack, &context.uc_stack, nullptr);
        mi_restart_syscall(registers, context.uc_mcontext.fpregs, saved_features(context), mask);
    }
}

void resume_traced_wait(pid_t thread) {
    user_regs_struct registers{};
    if (system::call(SYS_ptrace, PTRACE_GETREGS, thread, nullptr, &registers) != 0) return;
    const auto number = static_cast<long>(registers.orig_rax);
    if (static_cast<long>(registers.rax) != -EINTR || !is_wait(number)) return;

    // The kernel then starts the call again, unless a handler of the program's has to run.
    constexpr long restart_unless_handled = -514;  // ERESTARTNOHAND
    const Detour* detour = detour_at(registers.rip, registers.rsp);
    registers.rax = detour != nullptr && detour->has_expired() ? -EAGAIN : restart_unless_handled;
    if (detour == nullptr) take_detour(number, static_cast<pid_t>(system::call(SYS_getppid)), registers);
    const uintptr_t its_pointer = registers.fs_base;
    if (system::is_readable(its_pointer) && system::glibc::is_descriptor(its_pointer)) {
        shorten_timeout(number, system::glibc::in_thread(its_pointer, timed_wait), registers.r10);
    }
    system::call(SYS_ptrace, PTRACE_SETREGS, thread, nullptr, &registers);
}

}  // namespace mi::freeze
