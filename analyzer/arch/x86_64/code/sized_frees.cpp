#include "arch/code/sized_frees.h"

namespace mi::code {
namespace {

bool leads_elsewhere(const Body& body, const Instruction& instruction) {
    return (instruction.flow == Instruction::Flow::call || instruction.flow == Instruction::Flow::jump) &&
           !(instruction.has_direct_target() && body.extent.holds(instruction.target()));
}

}  // namespace

uint64_t largest_sized_free(ControlFlow& flow, Place function) {
    const std::shared_ptr<const Body> body = flow.body_around(function);
    uint64_t largest = 0, second_argument = 0;
    for (size_t index = 0; body && index < body->instructions.size(); index++) {
        const Instruction& instruction = body->instructions[index];
        if (body->is_jumped_to[index]) second_argument = 0;
        if (const Callee callee =
                leads_elsewhere(*body, instruction) ? flow.callee_of(function.module, instruction) : Callee();
            callee.behaviour == Behaviour::frees) {
            if (!callee.is_sized_delete || second_argument == 0) return 0;
            largest = std::max(largest, second_argument);
        }
        if (instruction.flow != Instruction::Flow::next) second_argument = 0;
        if ((instruction.written & only(argument_registers[1])) == 0) continue;
        const Operand& source = instruction.operands[1];
        const bool is_constant =
            instruction.mnemonic == ZYDIS_MNEMONIC_MOV && source.is(Operand::Kind::immediate);
        second_argument = is_constant ? source.value : 0;
    }
    return largest;
}

}  // namespace mi::code
