// What the walk knows at one instruction: the registers, and the words that the function has written in its
// own frame or directly behind an argument.
#pragma once

#include <span>

#include "arch/code/instruction.h"
#include "symbols/code/value.h"

namespace mi::code {

struct Cell {
    NodeId node = 0;
    int32_t offset = 0;
    Value value;
    bool may_be_unwritten = false;
};

struct State {
    std::array<Value, register_count> registers;
    std::vector<Cell> cells;  // sorted
    // The registers that no call has clobbered since they were set. Only these can be arguments.
    RegisterSet set_registers = ~RegisterSet{0};

    // The cells of `node` that start in [from, to).
    std::span<const Cell> cells_in(NodeId node, int64_t from, int64_t to) const;
    const Cell* cell_at(NodeId node, int64_t offset) const;
    void erase(NodeId node, int64_t from, int64_t to);
    // Unless `is_certain`, the word may also keep its old value.
    void write(NodeId node, int32_t offset, const Value& value, bool is_certain);

    // Merges the state of another path into this one. Returns whether this one has changed.
    bool join(const State& other, bool closes_loop);
};

}  // namespace mi::code
