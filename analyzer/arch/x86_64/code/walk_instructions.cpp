// What each instruction does to the walk's state. Moves, sums and masks keep a pointer. Any other instruction
// that makes a whole word of one gives a vague pointer, so that nothing slips out of sight unnoticed.
#include "arch/code/walk.h"

namespace mi::code {
namespace {

using Kind = Operand::Kind;

constexpr int vector_bytes = 64;

int lanes_of(const Operand& operand) { return std::max(operand.size / 8, 1); }

// A mask that clears a tag or aligns keeps the pointer. One that keeps only low bits gives a number.
Value masked(const Value& value, int64_t mask) {
    if (value.is_followed() && (mask < 0 || mask > UINT32_MAX)) {
        Value result{{}, {}, value.may_be_other};
        for (Pointer pointer : value.pointers) {
            pointer.offset &= static_cast<int32_t>(mask);
            result.add(pointer);
        }
        return result;
    }
    const uint64_t lowest_bit = mask & -static_cast<uint64_t>(mask);
    if (value.number.is_constant()) return Value::constant(value.number.offset & mask);
    const bool is_aligned = lowest_bit != 0 && lowest_bit < 4096 &&
                            value.number.offset % static_cast<int64_t>(lowest_bit) == 0 &&
                            value.number.stride % static_cast<int64_t>(lowest_bit) == 0;
    if (is_aligned && mask < 0) return Value::of(value.number);
    return Value::of(Number().times(lowest_bit < 4096 ? static_cast<int64_t>(lowest_bit) : 1));
}

Value either(Value first, const Value& second) {
    first.join(second, false);
    return first;
}

Value product(const Value& first, const Value& second) {
    if (second.number.is_constant()) return Value::of(first.number.times(second.number.offset));
    return first.number.is_constant() ? Value::of(second.number.times(first.number.offset)) : Value();
}

// Programs keep tags in an address's unused top bytes, and shift them out. Other shifts are arithmetic.
Value shifted(const Value& value, const Value& count, bool is_left) {
    const int64_t bits = count.number.is_constant() ? count.number.offset & 63 : -1;
    Value result =
        is_left && bits >= 0 && bits < 30 ? Value::of(value.number.times(int64_t{1} << bits)) : Value();
    if (bits == 16) result.add_all(value.vague());
    return result;
}

}  // namespace

// Gives an unknown number a name, so that its copies can be recognised as multiples of the same thing.
const Value& Walk::named(int number) {
    Value& value = state_.registers[number];
    if (!value.number.is_constant() && value.number.name == 0)
        value.number.name = static_cast<uint32_t>(address_ * register_count + number) | 1U << 31;
    return value;
}

Value Walk::address_of(const Operand& operand) {
    if (operand.is_thread_local) return {};
    Value address = operand.number != no_register ? named(operand.number).moved(operand.value)
                                                  : Value::constant(operand.value);
    if (operand.index == no_register) return address;
    const Value& index = named(operand.index);
    if (operand.scale <= 1) return address.plus(index);
    if (operand.index == operand.number)
        return Value::of(index.number.times(operand.scale + 1)).moved(operand.value);
    return address.plus(Value::of(index.number.times(operand.scale)));
}

Value Walk::constant_at(uint64_t address) {
    const std::optional<Program::Word> word = flow_.program().word_at({module_, address});
    if (!word || !word->is_fixed)
        return flow_.free_hooks().is_at({module_, address}) ? Value::constant(hooked_free) : Value();
    return Value::constant(static_cast<int64_t>(word->import.empty() ? word->value : address | imported));
}

// Code reaches a variable that another module may define through a register that has its address.
bool Walk::is_free_hook(const Operand& operand) {
    if (operand.number == no_register || operand.index != no_register) return false;
    const Value& base = state_.registers[operand.number];
    if (base.is_followed() || !base.number.is_constant() || base.number.offset <= 0) return false;
    const auto address = static_cast<uint64_t>(base.number.offset & ~imported);
    return (base.number.offset & imported) != 0
               ? flow_.free_hooks().is_behind({module_, address}, operand.value)
               : flow_.free_hooks().is_at({module_, address + operand.value});
}

Value Walk::read(const Operand& operand, int lane) {
    switch (operand.kind) {
        case Kind::immediate:
            return Value::constant(operand.value);
        case Kind::general:
            if (operand.size == 8) return named(operand.number);
            return operand.size == 4 ? Value::of(named(operand.number).number) : Value();
        case Kind::vector: {
            const Cell* cell = state_.cell_at(vector_node, vector_bytes * operand.number + 8 * lane);
            if (cell == nullptr) return {};
            return cell->may_be_unwritten ? either(cell->value, {}) : cell->value;
        }
        case Kind::memory:
            if (operand.size < 8) return {};
            if (operand.is_at_fixed_address())
                return constant_at(static_cast<uint64_t>(operand.value) + 8 * lane);
            if (operand.size == 8 && is_free_hook(operand)) return Value::constant(hooked_free);
            return load(address_of(operand).moved(8 * lane), lane);
        case Kind::other:
            break;
    }
    return {};
}

void Walk::set_register(int number, Value value) {
    steps_ += value.pointers.size() / 4;
    state_.registers[number] = std::move(value);
    state_.set_registers |= only(number);
}

void Walk::write(const Operand& operand, Value value, int lane) {
    if (operand.is(Kind::general)) {
        set_register(operand.number, operand.size == 8   ? std::move(value)
                                     : operand.size == 4 ? Value::of(value.number)
                                                         : Value());
    } else if (operand.is(Kind::vector)) {
        state_.write(vector_node, vector_bytes * operand.number + 8 * lane, value, true);
    } else if (operand.is(Kind::memory)) {
        const Value address = address_of(operand).moved(8 * lane);
        operand.size >= 8 ? store(address, value) : overwrite(address, operand.size);
    }
}

void Walk::execute(const Instruction& instruction) {
    if (instruction.is_string_operation) return execute_string(instruction);
    if (!execute_general(instruction) && !execute_vector(instruction)) execute_unknown(instruction);
}

bool Walk::execute_general(const Instruction& instruction) {
    const Operand &first = instruction.operands[0], &second = instruction.operands[1];
    const auto give = [&](Value value) {
        write(first, std::move(value));
        return true;
    };
    const auto pop = [&] {
        Value top = load(state_.registers[rsp], 0);
        overwrite(state_.registers[rsp], 8);
        set_register(rsp, state_.registers[rsp].moved(8));
        return top;
    };
    if (instruction.is_conditional_move) return give(either(read(first), read(second)));
    switch (instruction.mnemonic) {
        case ZYDIS_MNEMONIC_NOP:
        case ZYDIS_MNEMONIC_CMP:
        case ZYDIS_MNEMONIC_TEST:
        case ZYDIS_MNEMONIC_CDQE:
            return true;
        case ZYDIS_MNEMONIC_MOV:
        case ZYDIS_MNEMONIC_MOVSXD:
            return give(read(second));
        case ZYDIS_MNEMONIC_LEA:
            return give(address_of(second));
        case ZYDIS_MNEMONIC_PUSH: {
            const Value pushed = read(first);
            set_register(rsp, state_.registers[rsp].moved(-8));
            store(state_.registers[rsp], pushed);
            return true;
        }
        case ZYDIS_MNEMONIC_POP:
            return give(pop());
        case ZYDIS_MNEMONIC_LEAVE:
            set_register(rsp, state_.registers[rbp]);
            set_register(rbp, pop());
            return true;
        case ZYDIS_MNEMONIC_XCHG: {
            Value old = read(first);
            write(first, read(second));
            write(second, std::move(old));
            return true;
        }
        case ZYDIS_MNEMONIC_CMPXCHG: {
            const Value old = read(first);
            write(first, either(read(second), old));
            set_register(rax, old);
            return true;
        }
        case ZYDIS_MNEMONIC_XADD:
            write(second, read(first));
            return true;
        case ZYDIS_MNEMONIC_INC:
            return give(read(first).moved(1));
        case ZYDIS_MNEMONIC_DEC:
            return give(read(first).moved(-1));
        case ZYDIS_MNEMONIC_NEG:
            return give(Value::of(read(first).number.times(-1)));
        case ZYDIS_MNEMONIC_NOT:
            return give(Value::of(read(first).number.times(-1)).moved(-1));
        case ZYDIS_MNEMONIC_ADD:
            if (first.is_same_register(second)) return give(Value::of(read(first).number.times(2)));
            return give(read(first).plus(read(second)));
        case ZYDIS_MNEMONIC_SUB:
            if (first.is_same_register(second)) return give(Value::constant(0));
            return give(read(first).plus(Value::of(read(second).number.times(-1))));
        case ZYDIS_MNEMONIC_IMUL:
            if (instruction.operand_count == 1) return false;
            return give(product(read(second),
                                read(instruction.operand_count == 3 ? instruction.operands[2] : first)));
        case ZYDIS_MNEMONIC_SHL:
        case ZYDIS_MNEMONIC_SHR:
        case ZYDIS_MNEMONIC_SAR:
            return give(shifted(read(first), read(second), instruction.mnemonic == ZYDIS_MNEMONIC_SHL));
        case ZYDIS_MNEMONIC_AND:
        case ZYDIS_MNEMONIC_OR: {
            Value left = read(first), right = read(second);
            if (left.number.is_constant()) std::swap(left, right);
            // `and $0xf8,%al` clears a tag and leaves the rest of the register.
            if (first.is(Kind::general) && first.size < 4 && state_.registers[first.number].is_followed())
                return true;
            if (!right.number.is_constant()) return give(either(left.vague(), right.vague()));
            if (instruction.mnemonic == ZYDIS_MNEMONIC_AND) return give(masked(left, right.number.offset));
            return give(left.is_followed() ? left : Value());
        }
        case ZYDIS_MNEMONIC_XOR:
            return first.is_same_register(second) && give(Value::constant(0));
        case ZYDIS_MNEMONIC_BTR:
        case ZYDIS_MNEMONIC_BTS:
            return read(first).is_followed();
        default:
            return false;
    }
}

bool Walk::execute_vector(const Instruction& instruction) {
    const int count = instruction.operand_count;
    if (count < 2) return false;
    const Operand& target = instruction.operands[0];
    const bool has_selector = instruction.operands[count - 1].is(Kind::immediate);
    const auto selector = static_cast<uint8_t>(instruction.operands[count - 1].value);
    const int last = count - (has_selector ? 2 : 1);
    // In the older encodings the target is also the first source.
    const Operand &left = instruction.operands[std::max(last - 1, 0)], &right = instruction.operands[last];
    const auto give = [&](std::vector<Value> lanes) {
        if (target.is(Kind::vector))
            state_.erase(vector_node, vector_bytes * target.number, vector_bytes * (target.number + 1));
        for (size_t lane = 0; lane < lanes.size(); lane++)
            write(target, std::move(lanes[lane]), static_cast<int>(lane));
        return true;
    };
    const auto give_each = [&](auto lane_at) {
        std::vector<Value> lanes(lanes_of(target));
        for (size_t lane = 0; lane < lanes.size(); lane++) lanes[lane] = lane_at(static_cast<int>(lane));
        return give(std::move(lanes));
    };
    const auto give_pair = [&](Value low, Value high) {
        return target.size <= 16 && give({std::move(low), std::move(high)});
    };
    switch (instruction.mnemonic) {
#define MI_EITHER_ENCODING(name) \
    case ZYDIS_MNEMONIC_##name:  \
    case ZYDIS_MNEMONIC_V##name
        MI_EITHER_ENCODING(MOVAPS)
            : MI_EITHER_ENCODING(MOVUPS)
            : MI_EITHER_ENCODING(MOVAPD)
            : MI_EITHER_ENCODING(MOVUPD)
            : MI_EITHER_ENCODING(MOVDQA)
            : MI_EITHER_ENCODING(MOVDQU)
            : case ZYDIS_MNEMONIC_VMOVDQA64 : case ZYDIS_MNEMONIC_VMOVDQU64 : case ZYDIS_MNEMONIC_VMOVDQU8
            : return give_each([&](int lane) { return read(right, lane); });
        MI_EITHER_ENCODING(MOVQ) : return give({read(right)});
        MI_EITHER_ENCODING(MOVSD)
            : MI_EITHER_ENCODING(MOVLPS)
            : return target.is(Kind::vector)
            ? give_pair(read(right), read(left, 1))
            : give({read(right)});
        MI_EITHER_ENCODING(MOVHPS)
            : return target.is(Kind::vector)
            ? give_pair(read(left), read(right))
            : give({read(right, 1)});
        MI_EITHER_ENCODING(PUNPCKLQDQ)
            : MI_EITHER_ENCODING(MOVLHPS) : return give_pair(read(left), read(right));
        MI_EITHER_ENCODING(PUNPCKHQDQ) : return give_pair(read(left, 1), read(right, 1));
        MI_EITHER_ENCODING(MOVHLPS) : return give_pair(read(right, 1), read(left, 1));
        MI_EITHER_ENCODING(MOVDDUP) : return give_pair(read(right), read(right));
        MI_EITHER_ENCODING(SHUFPD)
            : return give_pair(read(left, selector & 1), read(right, selector >> 1 & 1));
        MI_EITHER_ENCODING(PEXTRQ) : return give({read(right, selector & 1)});
        MI_EITHER_ENCODING(PINSRQ)
            : return (selector & 1) != 0
            ? give_pair(read(left), read(right))
            : give_pair(read(right), read(left, 1));
        MI_EITHER_ENCODING(PSHUFD) : {
            // Each half of the selector picks two 32-bit parts: 0x4 is the low word, and 0xe the high one.
            const auto word = [&](int parts) {
                return parts == 0x4 || parts == 0xe ? read(right, parts / 0xe) : Value();
            };
            return give_pair(word(selector & 0xf), word(selector >> 4));
        }
        MI_EITHER_ENCODING(PADDQ)
            : return give_each([&](int lane) { return read(left, lane).plus(read(right, lane)); });
        MI_EITHER_ENCODING(PXOR)
            : MI_EITHER_ENCODING(XORPS) : return left.is_same_register(right) &&
            give({});
#undef MI_EITHER_ENCODING
        default:
            return false;
    }
}

void Walk::execute_string(const Instruction& instruction) {
    const bool is_repeated = (instruction.written & only(rcx)) != 0;
    const Number size = (is_repeated ? state_.registers[rcx].number : Number{1, 0, 0}).times(8);
    const Value to = state_.registers[rdi], from = state_.registers[rsi];
    if (instruction.mnemonic == ZYDIS_MNEMONIC_MOVSQ) copy(to, from, size);
    if (instruction.mnemonic == ZYDIS_MNEMONIC_STOSQ && size.is_constant()) overwrite(to, size.offset);
    const bool moves_words =
        instruction.mnemonic == ZYDIS_MNEMONIC_MOVSQ || instruction.mnemonic == ZYDIS_MNEMONIC_STOSQ;
    for (const Register moving : {rax, rcx, rsi, rdi}) {
        if ((instruction.written & only(moving)) == 0) continue;
        const bool is_address = moving == rsi || moving == rdi;
        set_register(moving, is_address
                                 ? state_.registers[moving].plus(Value::of(moves_words ? size : Number()))
                                 : Value());
    }
}

void Walk::execute_unknown(const Instruction& instruction) {
    const auto operands = std::span(instruction.operands).first(instruction.operand_count);
    Value inputs;
    if (instruction.operands[0].is_written && instruction.operands[0].size >= 8) {
        for (const Operand& operand : operands) {
            for (int lane = 0; operand.is_read && lane < lanes_of(operand); lane++)
                inputs.add_all(read(operand, lane).vague());
        }
    }
    for (const Operand& operand : operands) {
        for (int lane = 0; operand.is_written && lane < lanes_of(operand); lane++)
            write(operand, inputs, lane);
    }
    for (int number = 0; number < register_count; number++) {
        const bool is_first = instruction.operands[0].is(Kind::general) &&
                              instruction.operands[0].number == number && instruction.operands[0].is_written;
        if ((instruction.written & only(number)) != 0 && !is_first) set_register(number, {});
    }
}

}  // namespace mi::code
