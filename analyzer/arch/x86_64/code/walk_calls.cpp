// How the walk handles a call: it applies the callee's summary, or the behaviour known for its name. If the
// target is unknown, it records which pointers were passed.
#include <algorithm>

#include "arch/code/walk.h"

namespace mi::code {
namespace {

constexpr int64_t largest_local = 256;
constexpr int64_t largest_result = 48;
constexpr int64_t stack_argument_bytes = 32;
constexpr int32_t end_of_slots = 8 * 4096;
constexpr int longest_repeated_path = 4;

}  // namespace

bool Walk::call(const Instruction& instruction) {
    if (instruction.has_direct_target()) return call(flow_.callee_at({module_, instruction.target()}));
    if (instruction.operands[0].is_at_fixed_address())
        return call(flow_.callee_in({module_, instruction.target()}));
    const Value target = read(instruction.operands[0]);
    if (target.number == Number{hooked_free, 0, 0}) return call(Callee{Behaviour::frees, {}});
    if (target.number.is_constant()) {
        const Place place{module_, static_cast<uint64_t>(target.number.offset & ~imported)};
        Callee callee =
            (target.number.offset & imported) != 0 ? flow_.callee_in(place) : flow_.callee_at(place);
        callee.overwrites = caller_saved;
        // On this path the pointer is null, and the code has tested that.
        return target.number.offset != 0 && call(callee);
    }
    call_unknown(target, Use::Kind::callback);
    return true;
}

bool Walk::call(const Callee& callee) {
    const Value first = state_.registers[rdi];
    const Number size = state_.registers[rdx].number;
    switch (callee.behaviour) {
        case Behaviour::has_code:
            call_code(callee);
            break;
        case Behaviour::frees:
            note(first, {Use::Kind::freed});
            let_successors_move_up(first);
            return_with({}, callee.overwrites);
            break;
        case Behaviour::copies:
            copy(first, state_.registers[rsi], size);
            return_with(first);
            break;
        case Behaviour::fills:
            if (size.is_constant()) overwrite(first, size.offset);
            return_with(first);
            break;
        case Behaviour::resizes:
            return_with(first.vague());
            break;
        case Behaviour::searches:
            return_with(first.moved(0, 1));
            break;
        case Behaviour::only_looks:
            return_with({});
            break;
        case Behaviour::never_returns:
            return false;
        case Behaviour::opaque:
            call_unknown({}, Use::Kind::callback);
            break;
        case Behaviour::missing:
            call_unknown({}, Use::Kind::lost);
            break;
    }
    return true;
}

Walk::Arguments Walk::arguments() const {
    Arguments passed;
    for (size_t i = 0; i < argument_registers.size(); i++) {
        // rdx may still hold the second half of a call's result, and be passed on without being set again.
        const Register witness = argument_registers[i] == rdx && (state_.set_registers & only(rdx)) == 0
                                     ? rsi
                                     : argument_registers[i];
        if ((state_.set_registers & only(witness)) != 0) passed[i] = state_.registers[argument_registers[i]];
    }
    passed[stack_arguments] = state_.registers[rsp];
    return passed;
}

void Walk::return_with(Value result, RegisterSet overwrites) {
    for (int number = 0; number < register_count; number++) {
        if ((overwrites & only(number)) != 0) state_.registers[number] = {};
    }
    std::erase_if(state_.cells, [&](const Cell& cell) {
        return cell.node == vector_node &&
               (overwrites & only(register_count + cell.offset / 64 % register_count)) != 0;
    });
    state_.set_registers &= ~overwrites;
    if ((overwrites & only(rax)) != 0) set_register(rax, std::move(result));
}

// Makes a local variable's contents vague, because code that is not followed may have written to it. The old
// contents may even be another variable's, since compilers reuse stack slots. A nearby slot that holds an
// argument itself is left alone: it is more likely where that argument is saved.
void Walk::blur_locals(const Value& address) {
    for (const Pointer pointer : address.pointers) {
        if (pointer.node != frame_node) continue;
        const auto near = state_.cells_in(frame_node, pointer.offset, pointer.offset + largest_result);
        for (const Cell& cell : std::vector(near.begin(), near.end())) {
            const Pointer* held = cell.value.certain();
            const bool is_saved = held != nullptr && held->node < first_loaded_node && held->offset == 0;
            if (!is_saved || cell.offset == pointer.offset)
                state_.write(frame_node, cell.offset, cell.value.vague(), true);
        }
    }
}

void Walk::call_code(const Callee& callee) {
    const Arguments passed = arguments();
    ArgumentSet followed = 0;
    bool matters = leads_out_of_frame(passed[stack_arguments], stack_argument_bytes);
    for (int i = 0; i < stack_arguments; i++) {
        if (passed[i].is_followed()) followed |= 1 << i;
        matters = matters || leads_out_of_frame(passed[i], largest_local);
    }
    matters = matters && !reader_.skips(callee.place);
    const SummaryId id = matters ? reader_.summarise(callee.place, followed) : 0;
    if (const Summary* summary = matters ? reader_.summary(id) : nullptr)
        return apply(*summary, passed, callee.overwrites);
    Value result;
    for (int i = 0; i < stack_arguments; i++) {
        if (matters) {
            note(passed[i], {Use::Kind::recursion, recursion_detail(id, i)});
            result.add_all(passed[i].vague());
        }
        blur_locals(passed[i]);
    }
    return_with(result, callee.overwrites);
}

void Walk::apply(const Summary& summary, const Arguments& passed, RegisterSet overwrites) {
    // What each of the callee's nodes is here.
    std::vector<Value> values(summary.nodes.size());
    std::set<NodeId> pending;
    const auto reach = [&](NodeId id, const Value& value) {
        if (!value.is_followed()) return;
        if (!values[id].is_followed()) {
            values[id] = value;
        } else if (!values[id].join(value, false)) {
            return;
        }
        pending.insert(id);
    };
    for (int i = 0; i < argument_count; i++) {
        // Unread code is not taken to have arguments on the stack, where the caller's own variables are.
        if (i != stack_arguments || !summary.nodes[summary.arguments[i]].loads.empty() ||
            (state_.set_registers & only(r9)) != 0)
            reach(summary.arguments[i], passed[i]);
    }
    while (!pending.empty()) {
        const NodeId id = pending.extract(pending.begin()).value();
        for (const Link link : summary.nodes[id].loads)
            reach(link.node, load(values[id].moved(link.offset, link.stride), link.node));
    }

    std::vector<Value> outputs(summary.outputs.size());
    Value handed_on;
    for (NodeId id = 0; id < values.size(); id++) {
        for (const Use& use : summary.nodes[id].uses) {
            if (use.kind != Use::Kind::output) {
                note(values[id], use);
                const bool is_local = values[id].is_followed() && values[id].pointers[0].node == frame_node;
                if (is_local && use.kind != Use::Kind::freed && use.kind != Use::Kind::stored &&
                    use.kind != Use::Kind::succeeds)
                    handed_on.add_all(values[id].moved(use.pointer.offset));
                continue;
            }
            Value& output = outputs[use.detail];
            const Value part = use.pointer.is_vague
                                   ? vaguely_behind(values[id])
                                   : values[id].moved(use.pointer.offset, use.pointer.stride);
            if (!part.is_followed()) continue;
            if (output.is_followed()) {
                output.join(part, false);
            } else {
                output = part;
            }
        }
    }
    for (NodeId id = 0; id < values.size(); id++) {
        if (summary.nodes[id].is_freed()) let_successors_move_up(values[id]);
    }
    blur_locals(handed_on);
    return_with({}, overwrites);
    for (size_t i = 0; i < outputs.size(); i++) {
        const Output& where = summary.outputs[i];
        outputs[i].may_be_other = outputs[i].may_be_other || where.may_be_other;
        if (!where.is_register) {
            store(passed[where.number].moved(where.offset), outputs[i], !where.may_be_unwritten);
        } else if ((overwrites & only(where.number)) != 0) {
            state_.registers[where.number] = outputs[i];
        }
    }
}

Value Walk::vaguely_behind(const Value& value) const {
    Value result;
    for (const Pointer pointer : value.pointers) {
        result.add(pointer.vague());
        if (pointer.node == frame_node) result.add_all(local_contents(pointer).vague());
    }
    return result;
}

// Without optimisation, one field may be loaded twice, which gives two nodes.
bool Walk::are_same(Pointer first, Pointer second, int depth) const {
    if (first == second) return true;
    const std::vector<Pointer>&ones = loaded_from_[first.node], &others = loaded_from_[second.node];
    first.node = second.node;
    return first == second && depth < longest_repeated_path && ones.size() == 1 && others.size() == 1 &&
           are_same(ones[0], others[0], depth + 1);
}

// The call is virtual if its target was loaded through a word that was itself loaded from where `object`
// points.
// A method's summary does not count what it returns as freed, so this gives what the result may be.
Value Walk::note_virtual_call(const Value& target, const Value& object, uint32_t added_to_slot) {
    Value result;
    for (const Pointer self : object.pointers) {
        std::vector<uint32_t> slots;
        for (const Pointer function : target.pointers) {
            for (const Pointer entry : loaded_from_[function.node]) {
                const std::vector<Pointer>& holders = loaded_from_[entry.node];
                if (entry.is_exact() && entry.offset >= 0 && entry.offset < end_of_slots &&
                    entry.offset % 8 == 0 &&
                    std::ranges::any_of(holders, [&](Pointer holder) { return are_same(holder, self); }))
                    slots.push_back(entry.offset / 8);
            }
        }
        for (const uint32_t slot : slots) note(self, {Use::Kind::virtual_call, slot + added_to_slot});
        if (slots.empty()) note(self, {Use::Kind::callback});
        if (!slots.empty()) result.add(self.vague());
    }
    return result;
}

void Walk::call_unknown(const Value& target, Use::Kind kind) {
    const Arguments passed = arguments();
    const Value* object = passed.data();
    Value result;
    // The number of arguments is unknown, but they use consecutive registers, so the first unset one ends
    // them.
    for (int i = 0; i < stack_arguments && (state_.set_registers & only(argument_registers[i])) != 0; i++) {
        // A register may only have served to fetch the target, or the object.
        const bool is_object = result.is_followed() && passed[i].pointers == object->pointers;
        if (is_object || (target.is_followed() && passed[i].pointers == target.pointers)) continue;
        if (i < 2 && target.is_followed() && !result.is_followed()) {
            result = note_virtual_call(target, passed[i], i == 0 ? 0 : this_comes_second);
            object = &passed[i];
        } else {
            note(passed[i], {kind});
        }
        blur_locals(passed[i]);
    }
    return_with(result);
}

}  // namespace mi::code
