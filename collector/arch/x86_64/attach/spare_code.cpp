#include "arch/attach/spare_code.h"

#include <poll.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <array>
#include <cstring>

#include "arch/waits/call_site.h"
#include "system/elf_image.h"

extern "C" const char mi_spare_code[], mi_spare_call[], mi_spare_polled[], mi_spare_rest_made[],
    mi_spare_awaited[], mi_spare_identified[], mi_spare_received[], mi_spare_leaving[], mi_spare_name[],
    mi_spare_saved[], mi_spare_end[];

// The first two sequences change no flag and use no stack, since they may interrupt any code. None has a
// `ret`, which a shadow stack would refuse. The other two find a Frame at the stack pointer. A blocked call
// holds on to its file, but poll does not, and another thread may shut the socket down, close it and open
// something else. So after poll they use the descriptor only if it still has the same inode.
asm(R"(
    .pushsection .rodata
    .irp each, code, call, polled, rest_made, awaited, identified, received, leaving, name, saved, end
    .globl mi_spare_\each
    .hidden mi_spare_\each
    .endr
    .macro mi_fstat
    mov 8(%rsp), %rdi
    lea 152(%rsp), %rsi
    mov $5, %eax
    syscall
    .endm
    .macro mi_if_other_file target
    mov 160(%rsp), %rcx
    xor 136(%rsp), %rcx
    or %rax, %rcx
    mov $0, %eax
    jnz \target
    .endm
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
    jle 5f
    movzwl 38(%rsp), %eax
    not %eax
    test %eax, 144(%rsp)
    jz 5f
    mi_fstat
    mi_if_other_file 5f
    mov 8(%rsp), %rdi
    mov 16(%rsp), %rsi
    mov 24(%rsp), %rdx
4:  mov (%rsp), %rax
    syscall
mi_spare_rest_made:
    test %rax, %rax
    js 5f
    add %rax, 64(%rsp)
    cmp %rax, 40(%rsp)
    jne 5f
    orq $-1, 40(%rsp)
    mov 48(%rsp), %rsi
    mov 56(%rsp), %rdx
    jmp 4b

6:  lea 32(%rsp), %rdi
    mov $1, %esi
    lea 296(%rsp), %rdx
    xor %r10d, %r10d
    mov $271, %eax
    syscall
mi_spare_awaited:
    test %rax, %rax
    js 8f
    mi_fstat
mi_spare_identified:
    mi_if_other_file 8f
    mov $-11, %rax
    cmpw $0, 38(%rsp)
    jz 8f
    mov (%rsp), %rax
    mov 8(%rsp), %rdi
    mov 16(%rsp), %rsi
    mov 24(%rsp), %rdx
    mov 40(%rsp), %r10
    mov 48(%rsp), %r8
    mov 56(%rsp), %r9
    syscall
mi_spare_received:
    cmp $-11, %rax
    jne 8f
    cmpw $1, 38(%rsp)
    jne 7f
    mov 296(%rsp), %rcx
    or 304(%rsp), %rcx
    jnz 6b
    jmp 8f
7:  subq $2, 120(%rsp)
    jmp 5f
8:  mov %rax, 64(%rsp)

5:  .set .Lsaved, 64
    .irp each, rax, rdi, rsi, rdx, r10, r8, r9, r11, rsp
    mov .Lsaved(%rsp), %\each
    .set .Lsaved, .Lsaved + 8
    .endr
mi_spare_leaving:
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
using namespace std::string_view_literals;

static_assert(SYS_wait4 == 61 && SYS_exit_group == 231 && __WALL == 0x40000000);
static_assert(SYS_ppoll == 271 && SYS_fstat == 5 && EAGAIN == 11 && POLLIN == 1 && syscall_length == 2);

constexpr std::string_view rules_with_frame =
    "\xc3\xc6\xcc\xcd\xce\xcf"   // rbx, rbp and r12 to r15 are unchanged
    "\x0f\x04\x77\x80\x01\x06"   // the caller's stack pointer is stored at rsp + 128
    "\x10\x10\x03\x77\xf8\0"sv;  // and its pc at rsp + 120
constexpr std::string_view rules_on_leaving =
    "\x0c\x07\0"       // the stack pointer is the caller's
    "\x09\x10\x0b"sv;  // and r11 has its pc

size_t offset_of(const char* label) { return system::address_of(label) - system::address_of(mi_spare_code); }
std::string_view instructions() { return {mi_spare_code, offset_of(mi_spare_saved)}; }

std::string_view bytes_of(const UnwindEntry& entry) { return {entry.bytes.data(), entry.bytes.size()}; }

// Whether the padding is all zeroes, or already holds our bytes from an earlier snapshot.
bool is_free(std::string_view bytes, std::string_view wanted) {
    return bytes.starts_with(wanted) || bytes.find_first_not_of('\0') == std::string_view::npos;
}

Registers entering(Registers registers, const waits::Call& call, uintptr_t instruction) {
    set_arguments(registers, call);
    registers.rax = call.number;
    registers.orig_rax = -1;
    registers.rip = instruction;
    return registers;
}

}  // namespace

struct SpareCode::Frame {
    long number, arguments[3];
    pollfd awaited;
    // For the rest of a call, RestOfCall::Next. For timed input, the other three arguments.
    long more[3];
    uint64_t registers[7], pc, sp;
    uint64_t inode;
    // For the rest of a call. If poll reports all of these, the connection is broken. The original call would
    // have returned its count, and left the error or SIGPIPE to the next one.
    long events_of_failure = 0;
    struct stat status = {};

    static Frame of(const waits::Call& call, uint64_t inode, short events, const std::array<long, 3>& more,
                    const Registers& r) {
        return {call.number,
                {call.arguments[0], call.arguments[1], call.arguments[2]},
                {call.integer(0), events, 0},
                {more[0], more[1], more[2]},
                {r.rax, r.rdi, r.rsi, r.rdx, r.r10, r.r8, r.r9},
                r.rip,
                r.rsp,
                inode};
    }
};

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
    return is_in_call(registers) && registers.rcx == registers.rip;
}

std::optional<SpareCode::Room> SpareCode::find_room(const link_map& module) {
    const auto image = system::ElfImage::of(module);
    for (const auto& segment : image->segments()) {
        if (segment.p_type != PT_LOAD || segment.p_flags != (PF_R | PF_X)) continue;
        const uintptr_t end = image->range(segment).end, size = offset_of(mi_spare_end);
        const uintptr_t code = system::page_up(end) - size, place = code - sizeof UnwindEntry::bytes;
        if (place < end || image->segment_at(code + size - 1) != nullptr) continue;
        const auto entry =
            extend_last_entry(*image, place,
                              {{code + offset_of(mi_spare_polled) - syscall_length, rules_with_frame},
                               {code + offset_of(mi_spare_leaving), rules_on_leaving}},
                              code + offset_of(mi_spare_name));
        if (entry && is_free({system::pointer_to<const char>(code), size}, instructions()) &&
            is_free({system::pointer_to<const char>(place), code - place}, bytes_of(*entry)))
            return Room{code, *entry};
    }
    return std::nullopt;
}

uintptr_t SpareCode::at(const char* label) const { return room_.address + offset_of(label); }

// Each write relies on those before it.
bool SpareCode::install() {
    std::string present(offset_of(mi_spare_end), '\0');
    if (!has_room() || !memory_.read(room_.address, present.data(), present.size()) ||
        !is_free(present, instructions()))
        return false;
    const UnwindEntry& entry = room_.unwind_entry;
    return present.starts_with(instructions()) ||
           (memory_.write_code(room_.address - entry.bytes.size(), entry.bytes.data(), entry.bytes.size()) &&
            memory_.write_code(entry.slot, &entry.slot_value, sizeof entry.slot_value) &&
            memory_.write_code(room_.address, instructions().data(), instructions().size()));
}

bool SpareCode::contains(uintptr_t address) const {
    return Range{room_.address, at(mi_spare_polled) - syscall_length}.contains(address);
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
    if (number == SYS_ppoll) return at(mi_spare_awaited);
    if (number == SYS_fstat) return at(mi_spare_identified);
    if (number == SYS_recvfrom || number == SYS_recvmsg) return at(mi_spare_received);
    return at(number == SYS_clone ? mi_spare_code : mi_spare_call) + syscall_length;
}

uintptr_t SpareCode::name_of_copy() const { return at(mi_spare_name); }

uintptr_t SpareCode::place_for_data(const Registers& registers, size_t size) {
    return (registers.rsp - system::red_zone - size) & ~uintptr_t{15};
}

bool SpareCode::push(Registers& registers, const Frame& frame, std::string_view data) {
    static_assert(offsetof(Frame, awaited) == 32 && offsetof(Frame, registers) == 64 &&
                  offsetof(Frame, pc) == 120 && offsetof(Frame, status.st_ino) == 160 && sizeof frame == 296);
    const std::string bytes = std::string(reinterpret_cast<const char*>(&frame), sizeof frame).append(data);
    const uintptr_t top = place_for_data(registers, data.size()) - sizeof frame;
    if (!install() || !memory_.write_data(top, bytes.data(), bytes.size())) return false;
    registers.rsp = top;
    return true;
}

// The registers are set as for an interrupted call, so a signal that is handled before the call starts also
// ends it.
void SpareCode::enter_interrupted(Registers& registers, const waits::Call& call,
                                  const char* label_after) const {
    set_arguments(registers, call);
    registers.orig_rax = call.number;
    registers.rax = restart_unless_handled;
    registers.rcx = registers.rip = at(label_after);
}

bool SpareCode::divert(Registers& registers, const RestOfCall& rest) {
    const Registers& r = registers;
    waits::Call call = rest.call;
    const RestOfCall::Next next = rest.next.value_or(RestOfCall::Next{-1, 0, 0});
    const bool is_output = waits::is_output(call.number);
    Frame frame =
        Frame::of(call, rest.inode, is_output ? POLLOUT : POLLIN, {next.after, next.second, next.third}, r);
    frame.events_of_failure = is_output ? POLLHUP : POLLHUP | POLLERR;
    if (!push(registers, frame, rest.data)) return false;
    // poll leaves the other three arguments in their registers.
    if (rest.poll_timeout_ms)
        call = waits::Call::of(SYS_poll, r.rsp + offsetof(Frame, awaited), 1, *rest.poll_timeout_ms,
                               call.arguments[3], call.arguments[4], call.arguments[5]);
    enter_interrupted(registers, call, rest.poll_timeout_ms ? mi_spare_polled : mi_spare_rest_made);
    return true;
}

// The rest of a call may itself have been diverted, at each snapshot.
Registers SpareCode::undiverted(Registers r) const {
    const Range framed{at(mi_spare_polled) - syscall_length, at(mi_spare_leaving)};
    for (Frame frame{}; has_room() && framed.contains(r.rip) && memory_.read(r.rsp, &frame, sizeof frame) &&
                        frame.sp > r.rsp;) {
        const uint64_t* saved = frame.registers;
        for (auto* each : {&r.rax, &r.rdi, &r.rsi, &r.rdx, &r.r10, &r.r8, &r.r9}) *each = *saved++;
        r.rip = frame.pc;
        r.rsp = frame.sp;
    }
    return r;
}

// The time follows the frame, and ppoll keeps it up to date.
bool SpareCode::divert(Registers& registers, const TimedInput& input) {
    const Registers& r = registers;
    const waits::Call& call = input.call;
    Frame frame = Frame::of(call, input.inode, POLLIN | POLLRDHUP,
                            {call.arguments[3], call.arguments[4], call.arguments[5]}, r);
    frame.registers[0] = r.orig_rax;  // the call's number, in case it is repeated
    const timespec time = system::as_timespec(input.time_left);
    if (!push(registers, frame, {reinterpret_cast<const char*>(&time), sizeof time})) return false;
    enter_interrupted(registers,
                      waits::Call::of(SYS_ppoll, r.rsp + offsetof(Frame, awaited), 1, r.rsp + sizeof frame),
                      mi_spare_awaited);
    return true;
}

}  // namespace mi::attach
