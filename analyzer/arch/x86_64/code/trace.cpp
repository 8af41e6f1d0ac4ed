#include "arch/code/trace.h"

#include <algorithm>
#include <bitset>

namespace mi::code {
namespace {

constexpr size_t longest_slice = 256;

// Where a tested value is kept: in a general register, in the flags, or in a slot of the frame.
using Location = int64_t;
constexpr Location flags = register_count;
constexpr Location slot_at(int32_t offset) { return (int64_t{1} << 40) + offset; }

bool writes(const Trace::Step& step, Location location) {
    const Instruction& instruction = *step.instruction;
    if (location == flags) return instruction.writes_flags || instruction.flow == Instruction::Flow::call;
    if (location > flags)
        return std::ranges::find(step.slots_written, location, slot_at) != step.slots_written.end();
    const RegisterSet written =
        instruction.flow == Instruction::Flow::call ? only(rax) | only(rdx) : instruction.written;
    return (written & only(static_cast<int>(location))) != 0;
}

std::vector<Location> inputs_of(const Trace::Step& step) {
    const Instruction& instruction = *step.instruction;
    const bool clears =
        (instruction.mnemonic == ZYDIS_MNEMONIC_XOR || instruction.mnemonic == ZYDIS_MNEMONIC_SUB) &&
        instruction.operands[0].is_same_register(instruction.operands[1]);
    std::vector<Location> inputs;
    if (clears || instruction.flow == Instruction::Flow::call) return inputs;
    if (instruction.reads_flags) inputs.push_back(flags);
    if (step.slot_read) inputs.push_back(slot_at(*step.slot_read));
    for (const Operand& operand : instruction.operands) {
        if (operand.is(Operand::Kind::general) && operand.is_read) inputs.push_back(operand.number);
        // A sum, or a look-up in a table, depends on the registers in its address.
        if (!operand.is(Operand::Kind::memory) || !step.reads.empty() || step.slot_read ||
            !step.slots_written.empty())
            continue;
        for (const uint8_t number : {operand.number, operand.index}) {
            if (number != no_register) inputs.push_back(number);
        }
    }
    return inputs;
}

}  // namespace

Trace::StepId Trace::id_of(uint64_t address) {
    const auto [entry, is_new] = ids_.try_emplace(address, steps_.size());
    if (is_new) steps_.emplace_back();
    return entry->second;
}

void Trace::link(StepId to) {
    if (current_ == exit || std::ranges::count(current().next, to) != 0) return;
    current().next.push_back(to);
    steps_[to].previous.push_back(current_);
}

void Trace::enter(const Instruction& instruction) {
    const StepId id = id_of(instruction.address);
    link(id);
    current_ = id;
    current().instruction = &instruction;
}

void Trace::enter_tail_call() {
    const StepId id = id_of(~current().instruction->address);
    link(id);
    current_ = id;
}

// A backward slice.
std::vector<Read> Trace::tested_at(StepId branch) const {
    std::vector<Read> reads;
    // A location whose value is wanted as it is after a step.
    std::vector<std::pair<StepId, Location>> wanted;
    std::bitset<4096> may_be_wanted;  // by hash, which saves most searches
    const auto want_before = [&](StepId id, Location location) {
        for (const StepId previous : steps_[id].previous) {
            const size_t hash = (uint64_t{previous} * 37 + location) % may_be_wanted.size();
            const bool is_known =
                may_be_wanted[hash] && std::ranges::count(wanted, std::pair(previous, location)) > 0;
            if (is_known) continue;
            if (wanted.size() == longest_slice) return;
            may_be_wanted[hash] = true;
            wanted.emplace_back(previous, location);
        }
    };
    for (const Location input : inputs_of(steps_[branch])) want_before(branch, input);
    for (size_t next = 0; next < wanted.size(); next++) {
        const auto [id, location] = wanted[next];
        const Step& step = steps_[id];
        if (step.instruction == nullptr || !writes(step, location)) {
            want_before(id, location);
            continue;
        }
        reads.insert(reads.end(), step.reads.begin(), step.reads.end());
        for (const Location input : inputs_of(step)) want_before(id, input);
    }
    return reads;
}

void Trace::finish(uint64_t entry) {
    std::vector<StepId> order{id_of(entry)};
    steps_[order[0]].nearest = order[0];
    for (size_t index = 0; index < order.size(); index++) {
        for (const StepId next : steps_[order[index]].next) {
            if (steps_[next].nearest != exit) continue;
            steps_[next].nearest = order[index];
            order.push_back(next);
        }
    }
}

// Whatever leads around a loop comes back to the way that led to the branch.
Trace::Side Trace::side_of(StepId branch, StepId first) const {
    std::vector<bool> is_before(steps_.size());
    for (StepId id = branch; id != exit && !is_before[id]; id = steps_[id].nearest) is_before[id] = true;
    Side side{std::vector<bool>(steps_.size())};
    std::vector<bool> is_seen(steps_.size());
    std::vector<StepId> pending{first}, next_round;
    for (const bool is_first_round : {true, false}) {
        while (!pending.empty()) {
            const StepId id = pending.back();
            pending.pop_back();
            if (id == branch || is_seen[id]) continue;
            if (is_first_round && is_before[id]) {
                next_round.push_back(id);
                continue;
            }
            is_seen[id] = true;
            side.reaches[id] = is_first_round;
            pending.insert(pending.end(), steps_[id].next.begin(), steps_[id].next.end());
        }
        pending.swap(next_round);
    }
    side.can_leave = is_seen[exit];
    return side;
}

}  // namespace mi::code
