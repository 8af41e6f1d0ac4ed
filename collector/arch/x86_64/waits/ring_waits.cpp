#include "waits/ring_waits.h"

#include "system/range.h"

extern "C" const char mi_ring_detour[], mi_ring_has_room[], mi_ring_has_saved[], mi_ring_has_waited[];

// The `syscall` instruction has left its return address in rcx. The 152 bytes are three words and the red
// zone.
asm(R"(
    .pushsection .text
    .globl mi_ring_detour, mi_ring_has_room, mi_ring_has_saved, mi_ring_has_waited
    .hidden mi_ring_detour, mi_ring_has_room, mi_ring_has_saved, mi_ring_has_waited
    .type mi_ring_detour, @function
mi_ring_detour:
    .cfi_startproc
    .cfi_signal_frame
    .cfi_def_cfa %rsp, 0
    .cfi_register %rip, %rcx
    lea -152(%rsp), %rsp
    .cfi_def_cfa_offset 152
mi_ring_has_room:
    mov %rcx, 16(%rsp)
    .cfi_offset %rip, -136
    mov %rsi, 8(%rsp)
    mov %rax, (%rsp)
mi_ring_has_saved:
    mov $0, %esi
    mov $426, %eax
    syscall
mi_ring_has_waited:
    pop %rax
    .cfi_def_cfa_offset 144
    pop %rsi
    .cfi_def_cfa_offset 136
    ret $128
    .cfi_endproc
    .size mi_ring_detour, . - mi_ring_detour
    .popsection
)");

namespace mi::waits {

using system::address_of;

static_assert(SYS_io_uring_enter == 426 && system::red_zone == 128);

bool may_have_left_ring_wait(const Call& call, long result) {
    constexpr int waits_for_events = 1;
    return call.number == SYS_io_uring_enter && result >= 0 && result == call.integer(1) &&
           call.integer(2) > 0 && (call.integer(3) & waits_for_events) != 0;
}

uintptr_t ring_detour() { return address_of(mi_ring_detour); }

bool leave_ring_detour(ucontext_t& context) {
    greg_t* registers = context.uc_mcontext.gregs;
    const uintptr_t at = registers[REG_RIP];
    if (!system::Range{ring_detour(), address_of(mi_ring_has_waited)}.contains(at)) return false;
    if (at >= address_of(mi_ring_has_saved)) {
        registers[REG_RIP] = system::as_argument(+mi_ring_has_waited);
    } else {
        if (at >= address_of(mi_ring_has_room)) registers[REG_RSP] += 152;
        registers[REG_RIP] = registers[REG_RCX];
    }
    // So that no handler of ours takes this for a fresh return from the kernel.
    registers[REG_RCX] = 0;
    return true;
}

}  // namespace mi::waits
