// How the walk moves through a function's blocks.
#include "arch/code/walk.h"

#include <algorithm>

namespace mi::code {
namespace {

using Flow = Instruction::Flow;

constexpr uint64_t most_steps_in_function = 400'000;
constexpr size_t most_outputs = 64;

// The table in `jmp *table(,%rax,8)`, or in a load of that form just before the jump.
std::optional<uint64_t> table_of_addresses(const Body& body, size_t jump) {
    Operand source = body.instructions[jump].operands[0];
    if (jump > 0) {
        const Instruction& before = body.instructions[jump - 1];
        if (before.mnemonic == ZYDIS_MNEMONIC_MOV && before.operands[0].is_same_register(source))
            source = before.operands[1];
    }
    const bool is_table =
        source.is(Operand::Kind::memory) && source.number == no_register && source.scale == 8;
    return is_table ? std::optional<uint64_t>(source.value) : std::nullopt;
}

}  // namespace

Summary Walk::read_function(uint64_t entry, ArgumentSet followed) {
    State state;
    state.registers[rsp] = Value::of(Pointer{frame_node});
    for (size_t i = 0; i < argument_registers.size(); i++) {
        if ((followed >> i & 1) != 0)
            state.registers[argument_registers[i]] =
                Value::of(Pointer{static_cast<NodeId>(first_argument_node + i)});
    }
    run_to_fixed_point(entry, state);
    if (exit_) add_outputs(*exit_);
    return std::move(graph_);
}

Summary Walk::read_copy(const InlinedCopy& copy) {
    copy_ = &copy;
    State state;
    // Far enough down that no slot is taken for an argument.
    state.registers[rsp] = Value::of(Pointer{frame_node}.moved(-(1 << 24)));
    state.registers[copy.base] = Value::of(Pointer{first_argument_node}.moved(-int64_t{copy.offset}));
    run_to_fixed_point(copy.start.address, state);
    return std::move(graph_);
}

// The compiler interleaves an inlined copy with the instructions around it, and may share jumps between the
// two. But a call belongs to only one of them.
bool Walk::has_left_copy(const Instruction& instruction) const {
    const auto holds = [&](uint64_t address) {
        return std::ranges::any_of(copy_->extents, [&](Extent extent) { return extent.holds(address); });
    };
    if (holds(instruction.address)) return false;
    if (instruction.flow == Flow::jump)
        return !instruction.has_direct_target() || flow_.starts_function({module_, instruction.target()});
    // A loop around the copy moves on to the next object.
    if (instruction.flow == Flow::branch) return true;
    return instruction.flow != Flow::next;
}

void Walk::run_to_fixed_point(uint64_t entry, const State& state) {
    graph_.nodes.resize(first_loaded_node);
    loaded_from_.resize(first_loaded_node);
    for (int i = 0; i < argument_count; i++) graph_.arguments[i] = first_argument_node + i;
    states_[entry] = state;
    pending_.insert(entry);
    if (run_pending() && has_strides_) {
        // The first iterations of a loop over an array recorded loads of single words, perhaps past its end.
        // Now that the strides are known, record the loads again.
        for (PathNode& node : graph_.nodes) node.loads.clear();
        for (auto& sources : loaded_from_) sources.clear();
        for (const auto& block : states_) pending_.insert(block.first);
        run_pending();
    }
    add_conditions(entry);
}

bool Walk::run_pending() {
    while (!pending_.empty() && steps_ < most_steps_in_function)
        run_block(pending_.extract(pending_.begin()).value());
    const bool is_finished = steps_ < most_steps_in_function;
    if (!is_finished) lose_everything();
    flow_.budget().spend(std::exchange(steps_, 0));
    return is_finished;
}

const Body* Walk::body_around(uint64_t address) {
    for (const auto& body : bodies_) {
        if (body->extent.holds(address)) return body.get();
    }
    auto body = flow_.body_around({module_, address});
    if (!body) return nullptr;
    steps_ += bodies_.size();
    return bodies_.emplace_back(std::move(body)).get();
}

void Walk::run_block(uint64_t start) {
    const Body* body = body_around(start);
    const std::optional<size_t> first = body != nullptr ? body->index_of(start) : std::nullopt;
    if (!first) return lose_everything();
    state_ = states_[start];
    // Falling off the end of the body means that the last instruction was a call that does not return.
    for (size_t index = *first; index < body->instructions.size(); index++) {
        const Instruction& instruction = body->instructions[index];
        if (steps_ >= most_steps_in_function) return lose_everything();
        if (index != *first && body->is_jumped_to[index])
            return continue_after(*body, index, instruction.address);
        if (copy_ != nullptr && has_left_copy(instruction)) return leave();
        address_ = instruction.address;
        if (trace_ != nullptr) trace(instruction);
        steps_++;
        switch (instruction.flow) {
            case Flow::next:
                execute(instruction);
                break;
            case Flow::call:
                if (!call(instruction)) return;
                if (trace_ != nullptr) trace_result();
                break;
            case Flow::branch:
                if (const auto side = side_without_guess(*body, index)) return continue_at(*side);
                take_branch(instruction, *body);
                break;
            case Flow::jump:
                if (index != *first && instruction.has_direct_target() &&
                    body->extent.holds(instruction.target()))
                    return continue_after(*body, index, instruction.target());
                return instruction.has_direct_target() ? jump_to(instruction.target(), *body)
                                                       : jump_indirectly(*body, index);
            case Flow::leave:
                return leave();
            case Flow::trap:
                return;
            case Flow::invalid:
                return lose_everything();
        }
    }
}

void Walk::take_branch(const Instruction& branch, const Body& body) {
    if (body.extent.holds(branch.target())) return continue_at(branch.target());
    State before = state_;
    if (trace_ != nullptr) trace_->enter_tail_call();
    jump_to(branch.target(), body);
    if (trace_ != nullptr) trace_->return_to(branch);
    state_ = std::move(before);
}

void Walk::continue_at(uint64_t address) {
    if (copy_ != nullptr && address == copy_->start.address) return leave();
    if (trace_ != nullptr) return trace_->jump_to(address);
    size_t size = state_.cells.size();
    for (const Value& value : state_.registers) size += value.pointers.size();
    steps_ += 1 + size / 4;
    const auto [entry, is_new] = states_.try_emplace(address, state_);
    // Every cycle has a jump backwards.
    if (is_new || entry->second.join(state_, address <= address_)) pending_.insert(address);
}

bool Walk::has_left_frame() const {
    const Pointer* top = state_.registers[rsp].certain();
    return top != nullptr && *top == Pointer{frame_node};
}

void Walk::jump_to(uint64_t target, const Body& body) {
    if (body.extent.holds(target) || (copy_ == nullptr && !has_left_frame()) ||
        !flow_.starts_function({module_, target}))
        return continue_at(target);
    // The callee finds the arguments on the stack above the return address, which is already there.
    state_.registers[rsp] = state_.registers[rsp].moved(8);
    if (call(flow_.callee_at({module_, target}))) leave();
}

void Walk::jump_indirectly(const Body& body, size_t index) {
    const Instruction& jump = body.instructions[index];
    std::vector<uint64_t> targets;
    bool is_switch = false;
    if (const auto table = table_of_addresses(body, index)) {
        targets = flow_.switch_targets(module_, body, index, *table, true);
    } else if (jump.operands[0].is(Operand::Kind::general)) {
        // The table's address, plus the unknown distance that was loaded from it.
        const Number sum = state_.registers[jump.operands[0].number].number;
        is_switch = !sum.is_constant() && sum.offset != 0 &&
                    !flow_.program().is_code({module_, static_cast<uint64_t>(sum.offset)});
        if (!sum.is_constant() && sum.offset != 0)
            targets = flow_.switch_targets(module_, body, index, sum.offset, false);
    }
    steps_ += body.instructions.size() / 16;
    for (const uint64_t target : targets) continue_at(target);
    if (!targets.empty()) return;
    if (is_switch || (copy_ == nullptr && !has_left_frame())) return lose_everything();
    state_.registers[rsp] = state_.registers[rsp].moved(8);
    if (call(jump)) leave();
}

void Walk::leave() {
    if (trace_ != nullptr) return trace_->leave();
    if (copy_ != nullptr) return;
    // Unlike compiled code, a caller may read a result that only some paths set.
    state_.set_registers = ~RegisterSet{0};
    state_.erase(frame_node, INT32_MIN, INT32_MAX);
    if (exit_) {
        exit_->join(state_, false);
    } else {
        exit_ = state_;
    }
}

void Walk::lose_everything() {
    for (const NodeId node : graph_.arguments) note(Pointer{node}, {Use::Kind::lost});
}

void Walk::add_outputs(const State& state) {
    const auto add = [&](Output output, const Value& value) {
        output.may_be_other = value.may_be_other;
        for (Pointer pointer : value.pointers) {
            const NodeId node = std::exchange(pointer.node, 0);
            if (node == frame_node) output.may_be_other = true;
            if (node != frame_node)
                graph_.nodes[node].uses.push_back(
                    {Use::Kind::output, static_cast<uint32_t>(graph_.outputs.size()), pointer});
        }
        graph_.outputs.push_back(output);
    };
    for (const Register result : {rax, rdx}) {
        if (state.registers[result].is_followed()) add({true, result}, state.registers[result]);
    }
    for (const Cell& cell : state.cells) {
        if (cell.node < first_argument_node) continue;
        if (graph_.outputs.size() < most_outputs) {
            add({false, static_cast<uint8_t>(cell.node - first_argument_node), cell.offset, true,
                 cell.may_be_unwritten},
                cell.value);
        } else {
            note(cell.value, {Use::Kind::stored});
        }
    }
}

}  // namespace mi::code
