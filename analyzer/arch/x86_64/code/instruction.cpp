#include "arch/code/instruction.h"

#include <Zydis/Zydis.h>

#include <algorithm>
#include <tuple>

namespace mi::code {
namespace {

using Kind = Operand::Kind;
using Flow = Instruction::Flow;

std::pair<Kind, uint8_t> register_of(ZydisRegister name) {
    const ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
    if (whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15)
        return {Kind::general, whole - ZYDIS_REGISTER_RAX};
    if (whole >= ZYDIS_REGISTER_ZMM0 && whole <= ZYDIS_REGISTER_ZMM31)
        return {Kind::vector, whole - ZYDIS_REGISTER_ZMM0};
    return {Kind::other, no_register};
}

uint8_t general_register(ZydisRegister name) {
    const auto [kind, number] = register_of(name);
    return kind == Kind::general ? number : uint8_t{no_register};
}

Operand operand_of(const ZydisDecodedOperand& decoded, uint64_t next_address) {
    Operand operand;
    operand.size = std::min(decoded.size / 8, 64);
    operand.is_read = (decoded.actions & ZYDIS_OPERAND_ACTION_MASK_READ) != 0;
    operand.is_written = (decoded.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0;
    if (decoded.type == ZYDIS_OPERAND_TYPE_REGISTER) {
        std::tie(operand.kind, operand.number) = register_of(decoded.reg.value);
    } else if (decoded.type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
        operand.kind = Kind::immediate;
        operand.value =
            static_cast<int64_t>(decoded.imm.value.u + (decoded.imm.is_relative ? next_address : 0));
    } else if (decoded.type == ZYDIS_OPERAND_TYPE_MEMORY) {
        operand.kind = Kind::memory;
        operand.number = general_register(decoded.mem.base);
        operand.index = general_register(decoded.mem.index);
        operand.scale = decoded.mem.scale;
        operand.value = static_cast<int64_t>(decoded.mem.disp.value +
                                             (decoded.mem.base == ZYDIS_REGISTER_RIP ? next_address : 0));
        operand.is_thread_local =
            decoded.mem.segment == ZYDIS_REGISTER_FS || decoded.mem.segment == ZYDIS_REGISTER_GS;
    }
    return operand;
}

Flow flow_of(const ZydisDecodedInstruction& decoded) {
    if (decoded.mnemonic == ZYDIS_MNEMONIC_UD2 || decoded.mnemonic == ZYDIS_MNEMONIC_UD1 ||
        decoded.mnemonic == ZYDIS_MNEMONIC_INT3 || decoded.mnemonic == ZYDIS_MNEMONIC_HLT)
        return Flow::trap;
    switch (decoded.meta.category) {
        case ZYDIS_CATEGORY_UNCOND_BR:
            return Flow::jump;
        case ZYDIS_CATEGORY_COND_BR:
            return Flow::branch;
        case ZYDIS_CATEGORY_CALL:
            return Flow::call;
        case ZYDIS_CATEGORY_RET:
            return Flow::leave;
        default:
            return Flow::next;
    }
}

}  // namespace

Instruction decode(std::string_view bytes, uint64_t address) {
    static const ZydisDecoder decoder = [] {
        ZydisDecoder made;
        ZydisDecoderInit(&made, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
        return made;
    }();
    Instruction instruction;
    instruction.address = address;
    ZydisDecoderContext context;
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    if (!ZYAN_SUCCESS(
            ZydisDecoderDecodeInstruction(&decoder, &context, bytes.data(), bytes.size(), &decoded)) ||
        !ZYAN_SUCCESS(
            ZydisDecoderDecodeOperands(&decoder, &context, &decoded, operands, decoded.operand_count)))
        return instruction;
    instruction.mnemonic = decoded.mnemonic;
    instruction.length = decoded.length;
    instruction.flow = flow_of(decoded);
    instruction.is_conditional_move = decoded.meta.category == ZYDIS_CATEGORY_CMOV;
    instruction.is_string_operation = decoded.meta.category == ZYDIS_CATEGORY_STRINGOP;
    if (const ZydisAccessedFlags* flags = decoded.cpu_flags) {
        instruction.reads_flags = flags->tested != 0;
        instruction.writes_flags = (flags->modified | flags->set_0 | flags->set_1 | flags->undefined) != 0;
    }
    for (int i = 0; i < decoded.operand_count; i++) {
        const Operand operand = operand_of(operands[i], instruction.end());
        if (operand.is_written && operand.is(Kind::general)) instruction.written |= only(operand.number);
        if (operand.is_written && operand.is(Kind::vector) && operand.number < register_count)
            instruction.written |= only(register_count + operand.number);
        const bool is_write_mask = operands[i].encoding == ZYDIS_OPERAND_ENCODING_MASK;
        if (i < decoded.operand_count_visible && !is_write_mask &&
            instruction.operand_count < instruction.operands.size())
            instruction.operands[instruction.operand_count++] = operand;
    }
    return instruction;
}

}  // namespace mi::code
