#include "arch/waits/detour.h"

#include <cpuid.h>
#include <gnu/libc-version.h>
#include <sys/resource.h>

#include "system/elf_image.h"
#include "system/glibc_layout.h"
#include "waits/interposed.h"
#include "waits/ring_waits.h"

extern "C" const char mi_detour[];

// The pushed registers form a Call. The mask 0xe7 selects the x87, SSE, AVX and AVX-512 registers, which fit
// in 2688 bytes. rcx is cleared at the end, so that our handlers do not mistake this return for the return
// from a system call.
asm(R"(
    .pushsection .text
    .globl mi_detour
    .hidden mi_detour
    .type mi_detour, @function
mi_detour:
    .cfi_startproc
    .cfi_def_cfa %rsp, 0
    .cfi_register %rip, %rcx
    lea -128(%rsp), %rsp
    .cfi_def_cfa_offset 128
    push %rcx
    .cfi_def_cfa_offset 136
    .cfi_offset %rip, -136
    pushfq
    .cfi_def_cfa_offset 144
    push %rbp
    .cfi_def_cfa_offset 152
    .cfi_offset %rbp, -152
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    .irp each, r9, r8, r10, rdx, rsi, rdi, r11
    push %\each
    .endr
    mov %rax, %rsi
    mov %rsp, %r8
    sub $2688, %rsp
    and $-64, %rsp
    cld
    mov %rsp, %rdi
    mov $2688 / 8, %ecx
    xor %eax, %eax
    rep stosq
    mov $0xe7, %eax
    xor %edx, %edx
    xsave64 (%rsp)
    mov %r8, %rdi
    call mi_finish_on_detour
    mov %rax, %r11
    mov $0xe7, %eax
    xor %edx, %edx
    xrstor64 (%rsp)
    mov %r11, %rax
    xor %ecx, %ecx
    lea -48(%rbp), %rsp
    .irp each, rdi, rsi, rdx, r10, r8, r9, rbp
    pop %\each
    .endr
    .cfi_def_cfa %rsp, 144
    .cfi_restore %rbp
    popfq
    .cfi_def_cfa_offset 136
    ret $128
    .cfi_endproc
    .size mi_detour, . - mi_detour
    .popsection
)");

namespace mi::waits {
namespace {

static_assert(system::red_zone == 128 && offsetof(Call, arguments) == 8);

// For the detour, and a signal's frame and handler on top of it.
constexpr uintptr_t needed_room = 32 << 10;

bool has_room_below(uintptr_t sp, uintptr_t thread_pointer) {
    if (const system::Range block = system::glibc::stack_block(thread_pointer); !block.empty())
        return block.contains(sp) && block.contains(sp - needed_room) &&
               system::is_readable(sp - needed_room);
    // The kernel maps nothing this close to the main stack. A quarter of its limit may go to the arguments.
    constexpr uint64_t least_gap = 128 << 20;
    rlimit limit{};
    system::call(SYS_prlimit64, 0, RLIMIT_STACK, nullptr, &limit);
    const uintptr_t end = system::glibc::main_stack_end();
    return thread_pointer == system::glibc::main_thread_pointer() && sp < end &&
           end - sp + needed_room < std::min(limit.rlim_cur, least_gap) / 4 * 3;
}

bool can_save_vectors() {
    unsigned unused = 0, features = 0;
    __cpuid(1, unused, unused, features, unused);
    return (features & bit_OSXSAVE) != 0;
}

bool is_in_runtime(uintptr_t site) {
    const link_map* module = system::module_at(site);
    return module == &system::own_module() || module == system::module_at(_r_debug.r_brk) ||
           module == system::module_at(system::address_of(gnu_get_libc_version()));
}

}  // namespace

// Nobody knows when the call began, so its timeout counts from now. That may end it late, but never early.
extern "C" [[gnu::used]] long mi_finish_on_detour(const Call& pushed, long result) {
    const system::ErrnoKept errno_kept;
    const DescribedWait described(Resumer::interposer);
    current_wait.was_disturbed = current_wait.was_cut_short = true;
    if (ending_handlers != static_cast<uint64_t>(pushed.number) >> 32) current_wait.was_ended = true;
    Call call = pushed;
    call.number &= UINT32_MAX;
    const Start start{.time = system::now_ns(), .timeout = std::nullopt};
    current_wait.began = start.time;
    return detail::finish(call, result, start, Cancellation::is_deferred);
}

bool needs_detour(const Call& call, long result) {
    const Interruption kind = interruption_of(call.number);
    if (result == -EINTR)
        return kind == Interruption::by_any_wake_up || kind == Interruption::of_descriptor ||
               call.number == SYS_io_pgetevents;
    if (result <= 0) return may_have_left_ring_wait(call, result);
    // A recvmsg with a control buffer cannot be continued, since the kernel has overwritten that buffer's
    // size.
    if (call.number == SYS_recvmsg) return call.pointer<msghdr>(1)->msg_control == nullptr;
    return kind == Interruption::of_descriptor || kind == Interruption::of_work ||
           call.number == SYS_io_getevents || call.number == SYS_io_pgetevents ||
           may_have_left_ring_wait(call, result);
}

std::optional<Detour> plan_detour(long number, uintptr_t site, uintptr_t sp, uintptr_t thread_pointer) {
    if (is_in_runtime(site) || !has_room_below(sp, thread_pointer) || !can_save_vectors())
        return std::nullopt;
    const uint64_t handlers_so_far = system::glibc::in_thread(thread_pointer, ending_handlers);
    return Detour{system::address_of(mi_detour), handlers_so_far << 32 | number};
}

}  // namespace mi::waits
