#include "arch/waits/handler_stubs.h"

static_assert(mi::waits::stub_count == 512 && mi::waits::stub_size == 16);

// The stub leaves the stack as the kernel made it, so the handler's backtrace has no frame of ours.
asm(R"(
    .pushsection .text
    .globl mi_handler_stubs
    .hidden mi_handler_stubs
    .type mi_handler_stubs, @function
    .balign 16
mi_handler_stubs:
    .cfi_startproc
    .set mi_stub_index, 0
    .rept 512
    mov $mi_stub_index, %ecx
    jmp 1f
    .balign 16
    .set mi_stub_index, mi_stub_index + 1
    .endr
1:  lea 8(%rsp), %r8
    push %rdi
    .cfi_adjust_cfa_offset 8
    push %rsi
    .cfi_adjust_cfa_offset 8
    push %rdx
    .cfi_adjust_cfa_offset 8
    call mi_enter_handler
    mov %rax, %r11
    pop %rdx
    .cfi_adjust_cfa_offset -8
    pop %rsi
    .cfi_adjust_cfa_offset -8
    pop %rdi
    .cfi_adjust_cfa_offset -8
    xor %eax, %eax
    jmp *%r11
    .cfi_endproc
    .size mi_handler_stubs, . - mi_handler_stubs
    .popsection
)");
