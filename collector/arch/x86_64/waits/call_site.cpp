// Code cannot be decoded backwards. So each byte before the `syscall` is tried as the start of a load of eax,
// the nearest first. It counts if plain instructions lead from there to the `syscall`, and leave eax alone:
//
//     mov $232, %eax;  mov 8(%rsp), %rsi;  xor %r8d, %r8d;  syscall
#include "arch/waits/call_site.h"

#include <cstring>
#include <string_view>

#include "system/kernel.h"

namespace mi::waits {
namespace {

using Code = const uint8_t*;

constexpr int longest_look_back = 64, longest_instruction = 12;
enum Register { rax = 0, rcx = 1, r11 = 11, no_register = 16 };

bool can_read(uintptr_t begin, uintptr_t end) {
    return system::is_readable(system::page_down(begin)) && system::is_readable(system::page_down(end - 1));
}

bool is_one_of(std::string_view bytes, uint8_t byte) {
    return bytes.find(static_cast<char>(byte)) != std::string_view::npos;
}

bool is_rex(uint8_t byte) { return (byte & 0xf0) == 0x40; }

int32_t number_at(Code code) {
    int32_t number = 0;
    memcpy(&number, code, sizeof number);
    return number;
}

struct Instruction {
    Code next = nullptr;  // null unless it is one of the moves and sums that set up arguments
    int written = no_register;
    int source = no_register;              // of a move between registers
    std::optional<int32_t> constant = {};  // that it writes
};

Code after_operand(Code modrm) {
    const int mode = *modrm >> 6;
    const bool has_index = mode != 3 && (*modrm & 7) == 4;
    const bool is_absolute = mode == 0 && (modrm[has_index ? 1 : 0] & 7) == 5;
    return modrm + (has_index ? 2 : 1) + (mode == 1 ? 1 : mode == 2 || is_absolute ? 4 : 0);
}

Instruction decode(Code code) {
    const uint8_t rex = is_rex(*code) ? *code++ : 0;
    const bool is_escaped = *code == 0x0f;
    const uint8_t opcode = code[is_escaped ? 1 : 0];
    code += is_escaped ? 2 : 1;
    const int in_opcode = (opcode & 7) + (rex & 1) * 8, in_reg = (*code >> 3 & 7) + (rex & 4) * 2,
              in_rm = *code >> 6 == 3 ? (*code & 7) + (rex & 1) * 8 : no_register;
    const Code next = after_operand(code);
    if (is_escaped) {
        // cmov, movzx and imul; then SSE moves, and nop.
        if ((opcode & 0xf0) == 0x40 || is_one_of("\xb6\xb7\xaf", opcode)) return {next, in_reg};
        return {is_one_of("\x10\x11\x28\x29\x57\x1f", opcode) ? next : nullptr};
    }
    if ((opcode & 0xf8) == 0x50) return {code};             // push
    if ((opcode & 0xf8) == 0x58) return {code, in_opcode};  // pop
    if ((opcode & 0xf8) == 0xb8)
        return {code + ((rex & 8) != 0 ? 8 : 4), in_opcode, no_register, number_at(code)};
    if (opcode == 0xc7) return {next + 4, in_rm, no_register, number_at(next)};
    if (opcode == 0x89) return {next, in_rm, in_reg};
    if (opcode == 0x8b) return {next, in_reg, in_rm};
    if (is_one_of("\x31\x33", opcode) && in_reg == in_rm) return {next, in_reg, no_register, 0};
    // add, or, sbb, and, sub and xor, in each direction; movsxd and lea; cmp and test.
    if (is_one_of("\x01\x09\x19\x21\x29\x31", opcode)) return {next, in_rm};
    if (is_one_of("\x03\x0b\x1b\x23\x2b\x33\x63\x8d", opcode)) return {next, in_reg};
    if (is_one_of("\x39\x3b\x85", opcode)) return {next};
    // The same sums, and shifts, with a constant.
    if (is_one_of("\x83\xc1\x81", opcode)) return {next + (opcode == 0x81 ? 4 : 1), in_rm};
    return {};
}

// The instruction at `start`, if it loads eax with what that holds at `end`.
std::optional<Instruction> load_that_lasts(Code start, Code end) {
    const Instruction load = decode(start);
    // A prefix before it would make it another instruction. The system call overwrites rcx and r11.
    if (load.next == nullptr || load.written != rax || (is_rex(start[-1]) && (start[-1] & 5) != 0) ||
        (!load.constant &&
         (load.source == no_register || load.source == rax || load.source == rcx || load.source == r11))) {
        return std::nullopt;
    }
    Code at = load.next;
    while (at != nullptr && at < end) {
        const Instruction each = decode(at);
        if (each.written == rax || (!load.constant && each.written == load.source)) return std::nullopt;
        at = each.next;
    }
    return at == end ? std::optional(load) : std::nullopt;
}

// Whether a jump enters between the load and the `syscall` with another call number. A compiler may merge the
// tails of two calls, so that the other one loads its own number and then jumps here.
bool has_other_way_in(Code after_load, Code end, long number) {
    constexpr int reach = 128 + longest_look_back;
    if (!can_read(system::address_of(end - reach), system::address_of(end + reach))) return false;
    for (Code jump = end - 128; jump < end + 128; jump++) {
        const bool is_short = *jump == 0xeb || (*jump & 0xf0) == 0x70;
        if (!is_short && *jump != 0xe9) continue;
        const Code target =
            is_short ? jump + 2 + static_cast<int8_t>(jump[1]) : jump + 5 + number_at(jump + 1);
        for (Code start = jump - 2; target >= after_load && target <= end && start > jump - 32; start--) {
            if (const auto load = load_that_lasts(start, jump);
                load && load->constant && load->constant != number)
                return true;
        }
    }
    return false;
}

}  // namespace

bool is_syscall_at(uintptr_t address) {
    return can_read(address, address + syscall_length) &&
           memcmp(system::pointer_to(address), "\x0f\x05", 2) == 0;
}

std::optional<long> number_of_call_before(const ucontext_t& context) {
    constexpr int by_encoding[] = {REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
                                   REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
    const greg_t* registers = context.uc_mcontext.gregs;
    const uintptr_t site = registers[REG_RIP] - syscall_length;
    if (!is_syscall_at(site) || !can_read(site - longest_look_back, site + longest_instruction))
        return std::nullopt;
    const auto* end = system::pointer_to<const uint8_t>(site);
    for (Code start = end - 2; start > end - longest_look_back; start--) {
        const auto load = load_that_lasts(start, end);
        if (!load) continue;
        const long number =
            load->constant ? *load->constant : static_cast<int>(registers[by_encoding[load->source]]);
        return number < 0 || number > UINT16_MAX || has_other_way_in(load->next, end, number)
                   ? std::nullopt
                   : std::optional(number);
    }
    return std::nullopt;
}

}  // namespace mi::waits
