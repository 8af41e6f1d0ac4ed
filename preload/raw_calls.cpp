#include "raw_calls.h"

#include <array>

#include "libc_results.h"

// A call that cannot block is passed on with a jump. It may be a clone or a vfork, which would not survive a
// frame of ours, or come from a thread that has no thread-local data yet. This is the x86-64 version.
asm(R"(
    .pushsection .text
    .globl syscall
    .type syscall, @function
syscall:
    .cfi_startproc
    cmp $512, %rdi
    jae 1f
    lea mi_call_can_block(%rip), %r11
    cmpb $0, (%r11, %rdi)
    jne mi_blocking_syscall
1:  jmp *mi_next_syscall(%rip)
    .cfi_endproc
    .size syscall, . - syscall
    .popsection
)");

using namespace mi;

extern "C" {

// The build binds jemalloc's calls to this. It makes them with its locks held, where no other interposer may
// run.
// NOLINTNEXTLINE(bugprone-reserved-identifier)
long __wrap_syscall(long number, long a, long b, long c, long d, long e, long f) {
    return preload::to_libc(system::trap(number, a, b, c, d, e, f));
}

[[gnu::used]] constinit decltype(&__wrap_syscall) mi_next_syscall = __wrap_syscall;

[[gnu::used]] extern constexpr auto mi_call_can_block = [] {
    std::array<bool, 512> can_block{};
    for (size_t number = 0; number < can_block.size(); number++)
        can_block[number] = waits::interruption_of(static_cast<long>(number)) != waits::Interruption::none;
    return can_block;
}();

[[gnu::used]] long mi_blocking_syscall(long number, long a, long b, long c, long d, long e, long f) {
    return preload::call_libc(
        {number, {a, b, c, d, e, f}}, [=] { return mi_next_syscall(number, a, b, c, d, e, f); }, nullptr,
        waits::Cancellation::is_deferred);
}

}  // extern "C"

void preload::pass_raw_calls_to(long (*next_syscall)(long, ...)) {
    mi_next_syscall = system::pointer_to<decltype(__wrap_syscall)>(reinterpret_cast<uintptr_t>(next_syscall));
}
