#include "arch/types/call_result.h"

namespace mi {
namespace {

using code::Operand;

template <class Number>
Number number_at(std::string_view code) {
    Number number = 0;
    code.copy(reinterpret_cast<char*>(&number), sizeof number);
    return number;
}

// What an instruction that ends at `end` addresses with its last four bytes.
uint64_t relative_to(const ElfFile& binary, uint64_t end) {
    return end + number_at<int32_t>(binary.bytes_at(end - sizeof(int32_t)));
}

}  // namespace

size_t step_over(std::string_view bytes, uint64_t address, ResultPlaces& places) {
    const code::Instruction instruction = code::decode(bytes, address);
    if (instruction.flow != code::Instruction::Flow::next &&
        instruction.flow != code::Instruction::Flow::branch)
        return 0;
    const Operand &to = instruction.operands[0], &from = instruction.operands[1];
    const bool copies = instruction.mnemonic == ZYDIS_MNEMONIC_MOV && from.is(Operand::Kind::general) &&
                        from.size == sizeof(void*) && (places.registers & code::only(from.number)) != 0;
    places.registers &= ~instruction.written;
    if (copies && to.is(Operand::Kind::general)) places.registers |= code::only(to.number);
    if (to.is(Operand::Kind::memory) && to.is_written && to.number == code::rbp &&
        to.index == code::no_register && (copies || places.frame_slot == to.value))
        places.frame_slot = copies ? std::optional(to.value) : std::nullopt;
    return instruction.length;
}

// The largest constant that is moved to one of the first two arguments just before the call. Code cannot be
// decoded backwards, so this counts only where it equals a block's size.
uint32_t constant_before(const ElfFile& binary, uint64_t return_address) {
    constexpr size_t reach = 32, call_size = 5, move_size = 5;
    const std::string_view code = binary.bytes_at(return_address - reach).substr(0, reach - call_size);
    uint32_t largest = 0;
    for (const char move : {'\xbf', '\xbe'}) {  // to %edi and %esi
        for (size_t end = code.size(); end >= move_size; end--) {
            const auto constant = number_at<uint32_t>(code.substr(end - sizeof(uint32_t)));
            if (code[end - move_size] != move || constant > UINT16_MAX) continue;
            largest = std::max(largest, constant);
            break;
        }
    }
    return largest;
}

// The call goes through a slot of the global offset table, directly or by way of a stub.
Allocation::Callee callee_before(const ElfFile& binary, uint64_t return_address) {
    constexpr size_t stub_size = 16, jump_size = 6;
    uint64_t slot = relative_to(binary, return_address);
    if (binary.bytes_at(return_address - 5).starts_with('\xe8')) {
        const size_t jump = binary.bytes_at(slot).substr(0, stub_size).find("\xff\x25");
        slot = jump != std::string_view::npos ? relative_to(binary, slot + jump + jump_size) : 0;
    }
    const std::string_view name = binary.import_at(slot);
    return name.starts_with("_Znw")   ? Allocation::Callee::scalar_new
           : name.starts_with("_Zna") ? Allocation::Callee::array_new
                                      : Allocation::Callee::other;
}

// A variable's place in the frame counts from its function's frame base. That is %rbp, or the canonical frame
// address, which lies above the saved %rbp and the return address.
bool holds_result(Dwarf_Op location, Dwarf_Die function, uint64_t address, const ResultPlaces& places) {
    if (const unsigned number = location.atom - DW_OP_reg0; number < std::size(code::by_dwarf_number))
        return (places.registers & code::only(code::by_dwarf_number[number])) != 0;
    if (location.atom != DW_OP_fbreg || !places.frame_slot) return false;
    const std::span<const Dwarf_Op> base = location_at(function, DW_AT_frame_base, address);
    if (base.size() != 1 || (base[0].atom != DW_OP_reg6 && base[0].atom != DW_OP_call_frame_cfa))
        return false;
    return static_cast<int64_t>(location.number) + (base[0].atom == DW_OP_reg6 ? 0 : 16) ==
           *places.frame_slot;
}

}  // namespace mi
