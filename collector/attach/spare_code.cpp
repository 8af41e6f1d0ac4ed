#include "attach/spare_code.h"

#include <poll.h>
#include <sys/wait.h>

#include <cstring>

#include "system/elf_image.h"
#include "waits/call_site.h"

extern "C" const char mi_spare_code[], mi_spare_call[], mi_spare_polled[], mi_spare_rest_made[],
    mi_spare_name[], mi_spare_saved[], mi_spare_end[];

// The first two sequences change no flag and use no stack, since they may interrupt any code. None has a
// `ret`, which a shadow stack would refuse.
asm(R"(
    .pushsection .rodata
    .globl mi_spare_code, mi_spare_call, mi_spare_polled, mi_spare_rest_made, mi_spare_name, mi_spare_saved, mi_spare_end
    .hidden mi_spare_code, mi_spare_call, mi_spare_polled, mi_spare_rest_made, mi_spare_name, mi_spare_saved, mi_spare_end
    .balign 16
mi_spare_code:
    syscall
    mov %rax, %rcx
    jrcxz 3f
    bswap %rcx
    movzbl %cl, %ecx
    jrcxz 1f
    jmp 2f
1:  mov %rax, %rdi
    mov $0, %esi
    mov $0x40000000, %edx
    mov $0, %r10d
    mov $61, %eax
mi_spare_call:
    syscall
2:  .set .Lsaved, 0
    .irp each, rax, rdi, rsi, rdx, r10, r8, r9, rcx, r11
    mov .Lsaved_words + .Lsaved(%rip), %\each
    .set .Lsaved, .Lsaved + 8
    .endr
    jmp *.Lsaved_words + .Lsaved(%rip)
3:  mov $0, %edi
    mov $231, %eax
    syscall

    syscall
mi_spare_polled:
    test %rax, %rax
    .irp each, rax, rdi, rsi, rdx, rcx
    pop %\each
    .endr
    jle 5f
4:  syscall
mi_spare_rest_made:
    test %rax, %rax
    js 5f
    add %rax, 32(%rsp)
    cmp %rax, (%rsp)
    jne 5f
    orq $-1, (%rsp)
    mov 8(%rsp), %rax
    mov 16(%rsp), %rsi
    mov 24(%rsp), %rdx
    jmp 4b
5:  add $32, %rsp
    .irp each, rax, rdi, rsi, rdx, r10, r8, r9, r11, rsp
    pop %\each
    .endr
    jmp *%r11

mi_spare_name:
    .asciz "mi-snapshot"
    .balign 8
mi_spare_saved:
.Lsaved_words:
    .fill 10, 8, 0
mi_spare_end:
    .popsection
)");

namespace mi::attach {
namespace {

using waits::syscall_length;

static_assert(SYS_wait4 == 61 && SYS_exit_group == 231 && __WALL == 0x40000000);

size_t offset_of(const char* label) { return system::address_of(label) - system::address_of(mi_spare_code); }
std::string_view instructions() { return {mi_spare_code, offset_of(mi_spare_saved)}; }

// An earlier snapshot has left its code there.
bool is_free(std::string_view bytes) {
    return bytes.starts_with(instructions()) || bytes.find_first_not_of('\0') == std::string_view::npos;
}

Registers entering(Registers registers, const waits::Call& call, uintptr_t instruction) {
    set_arguments(registers, call);
    registers.rax = call.number;
    registers.orig_rax = -1;
    registers.rip = instruction;
    return registers;
}

}  // namespace

waits::Call call_in(const Registers& registers) {
    return waits::Call::of(static_cast<long>(registers.orig_rax), registers.rdi, registers.rsi, registers.rdx,
                           registers.r10, registers.r8, registers.r9);
}

void set_arguments(Registers& registers, const waits::Call& call) {
    const long* argument = call.arguments;
    for (auto* each :
         {&registers.rdi, &registers.rsi, &registers.rdx, &registers.r10, &registers.r8, &registers.r9})
        *each = *argument++;
}

// The instruction leaves its return address in rcx.
bool is_leaving_call(const Registers& registers) {
    return static_cast<long>(registers.orig_rax) >= 0 && registers.rcx == registers.rip;
}

uintptr_t SpareCode::find_room(const link_map& module) {
    const auto image = system::ElfImage::of(module);
    for (const auto& segment : image->segments()) {
        if (segment.p_type != PT_LOAD || segment.p_flags != (PF_R | PF_X)) continue;
        const uintptr_t end = image->range(segment).end, size = offset_of(mi_spare_end);
        const uintptr_t address = system::page_up(end) - size;
        if (address >= end && image->segment_at(address + size - 1) == nullptr &&
            is_free({system::pointer_to<const char>(address), size}))
            return address;
    }
    return 0;
}

uintptr_t SpareCode::at(const char* label) const { return address_ + offset_of(label); }

bool SpareCode::install() {
    std::string present(offset_of(mi_spare_end), '\0');
    if (address_ == 0 || !memory_.read(address_, present.data(), present.size()) || !is_free(present))
        return false;
    return present.starts_with(instructions()) ||
           memory_.write_code(address_, instructions().data(), instructions().size());
}

bool SpareCode::contains(uintptr_t address) const {
    return Range{address_, at(mi_spare_polled) - syscall_length}.contains(address);
}

bool SpareCode::prepare_return(const Registers& original) const {
    const Registers& r = original;
    const auto result = static_cast<long>(r.rax);
    const bool restarts =
        static_cast<long>(r.orig_rax) >= 0 && result <= restart && result >= restart_by_record;
    const uint64_t rax = !restarts ? r.rax : result == restart_by_record ? SYS_restart_syscall : r.orig_rax;
    const uint64_t saved[] = {rax,  r.rdi, r.rsi, r.rdx, r.r10,
                              r.r8, r.r9,  r.rcx, r.r11, restarts ? r.rip - syscall_length : r.rip};
    return memory_.write_code(at(mi_spare_saved), saved, sizeof saved);
}

Registers SpareCode::for_fork(Registers registers, const waits::Call& call) const {
    return entering(registers, call, at(mi_spare_code));
}

Registers SpareCode::for_call(Registers registers, const waits::Call& call) const {
    return entering(registers, call, at(mi_spare_call));
}

uintptr_t SpareCode::site_of(long number) const {
    return at(number == SYS_clone ? mi_spare_code : mi_spare_call) + syscall_length;
}

uintptr_t SpareCode::name_of_copy() const { return at(mi_spare_name); }

uintptr_t SpareCode::place_for_data(const Registers& registers, size_t size) {
    return (registers.rsp - system::red_zone - size) & ~uintptr_t{15};
}

// It looks like an interrupted call, so a signal that is handled before it starts ends it as well.
bool SpareCode::divert(Registers& registers, const RestOfCall& rest) {
    Registers& r = registers;
    const waits::Call& call = rest.call;
    struct Frame {
        long number, arguments[3];
        pollfd awaited;
        long first_size, number_again, next_arguments[2];
        uint64_t saved[9];
    } const frame{call.number,
                  {call.arguments[0], call.arguments[1], call.arguments[2]},
                  {call.integer(0), static_cast<short>(waits::is_output(call.number) ? POLLOUT : POLLIN), 0},
                  rest.next ? rest.next->after : -1,
                  call.number,
                  {rest.next ? rest.next->second : 0, rest.next ? rest.next->third : 0},
                  {r.rax, r.rdi, r.rsi, r.rdx, r.r10, r.r8, r.r9, r.rip, r.rsp}};
    const std::string bytes =
        std::string(reinterpret_cast<const char*>(&frame), sizeof frame).append(rest.data);
    const uintptr_t top = place_for_data(r, rest.data.size()) - sizeof frame;
    if (!install() || !memory_.write_data(top, bytes.data(), bytes.size())) return false;

    set_arguments(r, call);
    r.orig_rax = call.number;
    r.rax = restart_unless_handled;
    r.rcx = r.rip = at(mi_spare_rest_made);
    r.rsp = top + offsetof(Frame, first_size);
    if (rest.poll_timeout_ms) {
        r.rdi = r.rsp - sizeof frame.awaited;
        r.rsi = 1;
        r.rdx = *rest.poll_timeout_ms;
        r.orig_rax = SYS_poll;
        r.rcx = r.rip = at(mi_spare_polled);
        r.rsp = top;
    }
    return true;
}

}  // namespace mi::attach
