// An x86-64 instruction, with no more of what Zydis decodes than the walk needs.
#pragma once

#include <Zydis/Mnemonic.h>

#include <array>
#include <cstdint>
#include <string_view>

namespace mi::code {

// The general registers, numbered as instructions encode them.
enum Register : uint8_t { rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, no_register = 0xff };
inline constexpr int register_count = 16;
inline constexpr uint8_t by_dwarf_number[] = {rax, rdx, rcx, rbx, rsi, rdi, rbp, rsp,
                                              8,   9,   10,  11,  12,  13,  14,  15};
inline constexpr std::array argument_registers{rdi, rsi, rdx, rcx, r8, r9};

// A bit for each general register, and above those for each of the first 16 vector registers.
using RegisterSet = uint32_t;
constexpr RegisterSet only(int number) { return RegisterSet{1} << number; }
inline constexpr RegisterSet caller_saved = 0xffff0000 | only(rax) | only(rcx) | only(rdx) | only(rsi) |
                                            only(rdi) | only(r8) | only(r9) | only(r10) | only(r11);

struct Operand {
    enum class Kind : uint8_t { other, general, vector, memory, immediate };
    int64_t value = 0;  // an immediate or a displacement; an address if it was relative to the instruction
    Kind kind = Kind::other;
    uint8_t number = no_register;  // of the register, or of the base
    uint8_t index = no_register;
    uint8_t scale = 0;
    uint8_t size = 0;  // in bytes
    bool is_read = false;
    bool is_written = false;
    bool is_thread_local = false;

    bool is(Kind wanted) const { return kind == wanted; }
    bool is_same_register(const Operand& other) const {
        return (is(Kind::general) || is(Kind::vector)) && kind == other.kind && number == other.number;
    }
    bool is_at_fixed_address() const {
        return is(Kind::memory) && number == no_register && index == no_register && !is_thread_local;
    }
};

struct Instruction {
    enum class Flow : uint8_t { next, jump, branch, call, leave, trap, invalid };
    uint64_t address = 0;
    std::array<Operand, 4> operands;  // as Intel writes them: the destination first
    ZydisMnemonic mnemonic = ZYDIS_MNEMONIC_INVALID;
    RegisterSet written = 0;  // hidden operands too
    Flow flow = Flow::invalid;
    uint8_t length = 1;
    uint8_t operand_count = 0;
    bool is_conditional_move = false;
    bool is_string_operation = false;
    bool reads_flags = false;
    bool writes_flags = false;

    uint64_t end() const { return address + length; }
    bool has_direct_target() const { return operands[0].is(Operand::Kind::immediate); }
    uint64_t target() const { return operands[0].value; }
};

// Bytes that are no instruction give one whose flow is `invalid`.
Instruction decode(std::string_view bytes, uint64_t address);

}  // namespace mi::code
