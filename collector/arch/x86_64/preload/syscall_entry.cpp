// The interposer of libc's syscall(). preload/raw_calls.cpp defines the symbols that it uses.
//
// A call is passed on with a jump, unless a snapshot could cut it short, or it may install a seccomp filter
// or change a block's pages. It may be a clone or a vfork, which would not survive a stack frame of ours, or
// come from a thread that has no thread-local data yet.
asm(R"(
    .pushsection .text
    .globl syscall
    .type syscall, @function
syscall:
    .cfi_startproc
    cmp $512, %rdi
    jae 1f
    lea mi_call_is_watched(%rip), %r11
    cmpb $0, (%r11, %rdi)
    jne mi_watched_syscall
1:  jmp *mi_next_syscall(%rip)
    .cfi_endproc
    .size syscall, . - syscall
    .popsection
)");
