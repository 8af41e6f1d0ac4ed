// Once the walk has settled, it runs each block one more time and records a Trace, to learn the conditions.
#include <algorithm>

#include "arch/code/conditions.h"
#include "arch/code/walk.h"

namespace mi::code {

void Walk::add_conditions(uint64_t entry) {
    const auto may_be_released = [](const PathNode& node) {
        return std::ranges::any_of(node.uses, &Use::may_release);
    };
    if (!reader_.follows_loads() || std::ranges::none_of(graph_.nodes, may_be_released)) return;
    Trace trace;
    trace_ = &trace;
    for (const auto& block : states_) {
        trace.start_block();
        run_block(block.first);
        steps_ = 0;
    }
    trace_ = nullptr;
    trace.finish(entry);
    find_conditions(trace, loaded_from_, graph_);
}

void Walk::trace(const Instruction& instruction) {
    trace_->enter(instruction);
    Trace::Step& step = trace_->current();
    if (instruction.flow == Instruction::Flow::call) {
        // Its result, in a register or in a local that it is given, may come from anywhere in its object.
        for (const Pointer object : state_.registers[rdi].pointers) {
            if (object.node == frame_node) continue;
            const bool only_reads = instruction.has_direct_target() &&
                                    flow_.only_reads(flow_.callee_at({module_, instruction.target()}));
            step.reads.push_back({object, 0, !only_reads});
        }
        for (const Register argument : argument_registers) {
            const Pointer* local = state_.registers[argument].certain();
            if (local != nullptr && local->node == frame_node) step.slots_written.push_back(local->offset);
        }
        return;
    }
    for (const Operand& operand : instruction.operands) {
        if (!operand.is(Operand::Kind::memory) || !(operand.is_read || operand.is_written)) continue;
        for (const Pointer place : address_of(operand).pointers) {
            if (place.node != frame_node) {
                if (operand.is_read) step.reads.push_back({place, operand.size});
                if (operand.is_written) step.writes.push_back(place);
                continue;
            }
            if (operand.is_read) step.slot_read = place.offset;
            if (operand.is_written) step.slots_written.push_back(place.offset);
        }
    }
}

// Of a getter, it is known which word it returns.
void Walk::trace_result() {
    std::vector<Read> words;
    for (const Pointer result : state_.registers[rax].pointers) {
        if (result.is_vague) return;
        for (const Pointer source : loaded_from_[result.node]) words.push_back({source, 8});
    }
    if (!words.empty()) trace_->current().reads = std::move(words);
}

}  // namespace mi::code
