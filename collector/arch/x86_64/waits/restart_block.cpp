#include "waits/restart_block.h"

#include "system/kernel.h"

// Once signals are unblocked, all that is left to restore lies in a Departure on top of the stack.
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

namespace mi::waits {
namespace {

struct Departure {
    greg_t rip, rdi, rsi, rdx, r10;
    system::SignalSet mask;
    char red_zone[system::red_zone];
};
static_assert(sizeof(Departure) == 176 && SYS_restart_syscall == 219 && SYS_rt_sigprocmask == 14);
static_assert(REG_R8 == 0 && REG_R10 == 2 && REG_RDI == 8 && REG_RDX == 12 && REG_RSP == 15 && REG_RIP == 16);

}  // namespace

void return_to_restart(const ucontext_t& context) {
    const uint64_t features = system::saved_features(context);
    if (features == 0) return;
    if (system::is_disarmed_in_handlers(context.uc_stack))
        system::call(SYS_sigaltstack, &context.uc_stack, nullptr);
    mi_restart_syscall(context.uc_mcontext.gregs, context.uc_mcontext.fpregs, features,
                       context.uc_sigmask.__val[0]);
}

void complete_return_to_restart(ucontext_t& context) {
    greg_t* registers = context.uc_mcontext.gregs;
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

}  // namespace mi::waits
