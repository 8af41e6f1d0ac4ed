#include "arch/code/state.h"

#include <algorithm>

namespace mi::code {
namespace {

template <class Cells>
auto first_from(Cells& cells, NodeId node, int64_t offset) {
    return std::ranges::partition_point(
        cells, [=](const Cell& cell) { return cell.node != node ? cell.node < node : cell.offset < offset; });
}

}  // namespace

std::span<const Cell> State::cells_in(NodeId node, int64_t from, int64_t to) const {
    return {first_from(cells, node, from), first_from(cells, node, to)};
}

const Cell* State::cell_at(NodeId node, int64_t offset) const {
    const auto found = first_from(cells, node, offset);
    return found != cells.end() && found->node == node && found->offset == offset ? &*found : nullptr;
}

void State::erase(NodeId node, int64_t from, int64_t to) {
    cells.erase(first_from(cells, node, from), first_from(cells, node, to));
}

void State::write(NodeId node, int32_t offset, const Value& value, bool is_certain) {
    const auto at = first_from(cells, node, offset);
    const bool exists = at != cells.end() && at->node == node && at->offset == offset;
    // Behind an argument, even an unknown value hides the caller's.
    const bool says_nothing = !value.is_followed() && node < first_argument_node && value.number == Number();
    if (!is_certain) {
        if (exists) at->value.join(value, false);
        if (!exists && value.is_followed()) cells.insert(at, {node, offset, value, true});
    } else if (says_nothing) {
        if (exists) cells.erase(at);
    } else if (exists) {
        *at = {node, offset, value, false};
    } else {
        cells.insert(at, {node, offset, value, false});
    }
}

bool State::join(const State& other, bool closes_loop) {
    bool changed = (set_registers & ~other.set_registers) != 0;
    set_registers &= other.set_registers;
    for (int number = 0; number < register_count; number++) {
        // Compiled code does not read what a call may have spoilt.
        if ((set_registers & only(number)) == 0 && number != rdx) {
            registers[number] = {};
        } else {
            changed = registers[number].join(other.registers[number], closes_loop) || changed;
        }
    }
    for (Cell& cell : cells) {
        const Cell* theirs = other.cell_at(cell.node, cell.offset);
        if (theirs != nullptr) changed = cell.value.join(theirs->value, closes_loop) || changed;
        if (!cell.may_be_unwritten && (theirs == nullptr || theirs->may_be_unwritten))
            changed = cell.may_be_unwritten = true;
    }
    std::erase_if(cells, [](const Cell& cell) { return cell.may_be_unwritten && !cell.value.is_followed(); });
    for (const Cell& theirs : other.cells) {
        if (!theirs.value.is_followed() || cell_at(theirs.node, theirs.offset) != nullptr) continue;
        write(theirs.node, theirs.offset, theirs.value, false);
        changed = true;
    }
    return changed;
}

}  // namespace mi::code
