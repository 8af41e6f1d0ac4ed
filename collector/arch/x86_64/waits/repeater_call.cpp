#include "system/range.h"
#include "waits/repeater.h"

extern "C" const char mi_call_tests[], mi_call_made[], mi_call_refused[];

asm(R"(
    .pushsection .text
    .globl mi_call_unless, mi_call_tests, mi_call_made, mi_call_refused
    .hidden mi_call_unless, mi_call_tests, mi_call_made, mi_call_refused
    .type mi_call_unless, @function
mi_call_unless:
    .cfi_startproc
    mov %rsi, %rcx
    mov (%rdi), %rax
    mov 16(%rdi), %rsi
    mov 24(%rdi), %rdx
    mov 32(%rdi), %r10
    mov 40(%rdi), %r8
    mov 48(%rdi), %r9
    mov 8(%rdi), %rdi
mi_call_tests:
    cmpb $0, (%rcx)
    jne mi_call_refused
    syscall
mi_call_made:
    ret
mi_call_refused:
    mov $-4, %rax
    ret
    .cfi_endproc
    .size mi_call_unless, . - mi_call_unless
    .popsection
)");

namespace mi::waits {

static_assert(EINTR == 4 && offsetof(Call, arguments) == 8);

bool is_in_repeater(const ucontext_t& context) {
    const system::Range steps{system::address_of(mi_call_tests), system::address_of(mi_call_made)};
    return steps.contains(context.uc_mcontext.gregs[REG_RIP]);
}

bool has_repeater_moved_data(const ucontext_t& context) {
    const greg_t* registers = context.uc_mcontext.gregs;
    return registers[REG_RIP] == system::as_argument(+mi_call_made) && registers[REG_RAX] > 0;
}

void leave_repeater(ucontext_t& context) {
    context.uc_mcontext.gregs[REG_RIP] = system::as_argument(+mi_call_refused);
}

}  // namespace mi::waits
