#include "arch/system/cpu.h"

#include <csignal>
#include <cstring>

// Unwinders recognise a signal frame by the exact bytes of mi_signal_return, provided that no unwind
// table covers the byte before it.
asm(R"(
    .pushsection .text
    .globl mi_call_on_stack, mi_signal_return
    .hidden mi_call_on_stack, mi_signal_return
    .type mi_call_on_stack, @function
mi_call_on_stack:
    .cfi_startproc
    push %rbp
    .cfi_def_cfa_offset 16
    .cfi_offset %rbp, -16
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    mov %rdx, %rsp
    call *%rsi
    leave
    .cfi_def_cfa %rsp, 8
    ret
    .cfi_endproc
    .size mi_call_on_stack, . - mi_call_on_stack

    nop
    .type mi_signal_return, @function
mi_signal_return:
    movq $15, %rax
    syscall
    .size mi_signal_return, . - mi_signal_return
    .popsection
)");

namespace mi::system {

uint64_t saved_features(const ucontext_t& context) {
    constexpr size_t software_bytes_offset = 464;
    _fpx_sw_bytes software{};
    memcpy(&software, reinterpret_cast<const char*>(context.uc_mcontext.fpregs) + software_bytes_offset,
           sizeof software);
    return software.magic1 == FP_XSTATE_MAGIC1 ? software.xstate_bv : 0;
}

}  // namespace mi::system
