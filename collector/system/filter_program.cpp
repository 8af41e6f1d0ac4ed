#include "system/filter_program.h"

#include <cstring>

namespace mi::system {
namespace {

uint32_t computed(uint32_t operation, uint32_t a, uint32_t b) {
    switch (operation) {
        case BPF_ADD:
            return a + b;
        case BPF_SUB:
            return a - b;
        case BPF_MUL:
            return a * b;
        case BPF_DIV:
            return b != 0 ? a / b : 0;
        case BPF_AND:
            return a & b;
        case BPF_OR:
            return a | b;
        case BPF_XOR:
            return a ^ b;
        case BPF_LSH:
            return a << (b & 31);
        case BPF_RSH:
            return a >> (b & 31);
        default:
            return -a;
    }
}

bool holds(uint32_t comparison, uint32_t a, uint32_t b) {
    return comparison == BPF_JEQ   ? a == b
           : comparison == BPF_JGT ? a > b
           : comparison == BPF_JGE ? a >= b
                                   : (a & b) != 0;
}

}  // namespace

uint32_t run_filter(std::span<const sock_filter> program, const seccomp_data& call) {
    uint32_t words[sizeof call / sizeof(uint32_t)], memory[BPF_MEMWORDS] = {}, a = 0, x = 0;
    memcpy(words, &call, sizeof call);
    // Jumps only go forwards.
    for (size_t at = 0; at < program.size(); at++) {
        const auto [code, if_true, if_false, k] = program[at];
        const uint32_t operand = BPF_SRC(code) == BPF_X ? x : k;
        switch (BPF_CLASS(code)) {
            case BPF_LD:
            case BPF_LDX:
                (BPF_CLASS(code) == BPF_LD ? a : x) = BPF_MODE(code) == BPF_ABS
                                                          ? words[k / 4 % std::size(words)]
                                                      : BPF_MODE(code) == BPF_MEM ? memory[k % BPF_MEMWORDS]
                                                      : BPF_MODE(code) == BPF_LEN ? sizeof call
                                                                                  : k;
                break;
            case BPF_ST:
            case BPF_STX:
                memory[k % BPF_MEMWORDS] = BPF_CLASS(code) == BPF_ST ? a : x;
                break;
            case BPF_ALU:
                a = computed(BPF_OP(code), a, operand);
                break;
            case BPF_JMP:
                at += BPF_OP(code) == BPF_JA ? k : holds(BPF_OP(code), a, operand) ? if_true : if_false;
                break;
            case BPF_RET:
                return BPF_RVAL(code) == BPF_A ? a : k;
            default:
                BPF_MISCOP(code) == BPF_TAX ? x = a : a = x;
        }
    }
    return SECCOMP_RET_ALLOW;
}

}  // namespace mi::system
