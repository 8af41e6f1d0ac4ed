// Two paths may meet only to part again, by a constant that one of them has just set:
//
//         test %rcx,%rcx        nothing is allocated?
//         je   1f
//         mov  8(%rdi),%rdi     rdi is the buffer
//         jmp  2f
//     1:  xor  %ecx,%ecx        rdi is still `this`
//     2:  test %rcx,%rcx
//         jne  free
//
// Joined at 2, the paths would say that `this` may be freed. So the one with the constant is taken straight
// on to its side of the branch. Older constants are not trusted, since a callee may have overwritten them.
#include <algorithm>

#include "arch/code/walk.h"

namespace mi::code {
namespace {

using Kind = Operand::Kind;

constexpr size_t longest_shortcut = 6;  // instructions

bool is_plain_move(const Instruction& instruction) {
    return instruction.mnemonic == ZYDIS_MNEMONIC_MOV &&
           std::ranges::all_of(instruction.operands,
                               [](const Operand& each) { return each.index == no_register; });
}

bool sets_constant(const Instruction& instruction) {
    const Operand &first = instruction.operands[0], &second = instruction.operands[1];
    return instruction.mnemonic == ZYDIS_MNEMONIC_XOR
               ? first.is_same_register(second)
               : is_plain_move(instruction) && second.is(Kind::immediate);
}

bool compares_with_zero(const Instruction& instruction) {
    const Operand &first = instruction.operands[0], &second = instruction.operands[1];
    if (instruction.mnemonic == ZYDIS_MNEMONIC_TEST) return first.is_same_register(second);
    return instruction.mnemonic == ZYDIS_MNEMONIC_CMP && second.is(Kind::immediate) && second.value == 0;
}

State without_numbers(State state) {
    for (Value& value : state.registers) value.number = {};
    for (Cell& cell : state.cells) cell.value.number = {};
    return state;
}

}  // namespace

void Walk::continue_after(const Body& body, size_t end, uint64_t target) {
    const std::span<const Instruction> code = body.instructions;
    if (copy_ != nullptr || end == 0 || !sets_constant(code[end - 1])) return continue_at(target);
    const size_t first = body.index_of(target).value_or(code.size());
    size_t test = first;
    while (test < std::min(first + longest_shortcut, code.size()) && is_plain_move(code[test])) test++;
    if (test + 1 >= code.size() || !compares_with_zero(code[test])) return continue_at(target);
    const Instruction& branch = code[test + 1];
    const bool jumps_if_zero = branch.mnemonic == ZYDIS_MNEMONIC_JZ;
    if (!(jumps_if_zero || branch.mnemonic == ZYDIS_MNEMONIC_JNZ) || !body.extent.holds(branch.target()))
        return continue_at(target);

    const uint64_t from = address_;
    const auto execute_moves = [&] {
        for (const Instruction& move : code.subspan(first, test - first)) {
            address_ = move.address;
            execute(move);
        }
    };
    State real = std::exchange(state_, without_numbers(state_));
    execute(code[end - 1]);
    execute_moves();
    address_ = code[test].address;
    const Value tested = read(code[test].operands[0]);
    state_ = std::move(real);
    address_ = from;
    if (tested.is_followed() || !tested.number.is_constant()) return continue_at(target);
    execute_moves();
    address_ = std::max(from, branch.address);
    continue_at((tested.number.offset == 0) == jumps_if_zero ? branch.target() : branch.end());
}

}  // namespace mi::code
