#include "arch/code/control_flow.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace mi::code {
namespace {

using Flow = Instruction::Flow;
using Kind = Operand::Kind;

constexpr uint64_t largest_function = 1 << 18;  // bytes
constexpr uint64_t most_kept_instructions = 200'000;
constexpr int deepest_outline = 6;
constexpr uint64_t most_cases = 4096;
constexpr size_t longest_idiom = 12;  // instructions

bool keeps_flags(const Instruction& instruction) {
    return instruction.mnemonic == ZYDIS_MNEMONIC_MOV || instruction.mnemonic == ZYDIS_MNEMONIC_LEA;
}

// A switch usually starts with `cmp $last, index; ja default`.
std::optional<uint64_t> checked_case_count(const Body& body, size_t jump) {
    for (size_t at = jump; at-- > 1 && jump - at < longest_idiom;) {
        const Instruction &branch = body.instructions[at], &test = body.instructions[at - 1];
        if (branch.flow == Flow::next) continue;
        if (branch.mnemonic == ZYDIS_MNEMONIC_JNBE && test.mnemonic == ZYDIS_MNEMONIC_CMP &&
            test.operands[1].is(Kind::immediate))
            return static_cast<uint64_t>(test.operands[1].value) + 1;
        break;
    }
    return std::nullopt;
}

// Otherwise a table ends no later than where the function's next constant starts.
uint64_t room_for_table(const Body& body, uint64_t table) {
    uint64_t room = UINT64_MAX;
    for (const Instruction& instruction : body.instructions) {
        for (const Operand& operand : instruction.operands) {
            const auto address = static_cast<uint64_t>(operand.value);
            if (operand.is(Kind::memory) && operand.number == no_register && address > table)
                room = std::min(room, address - table);
        }
    }
    return room;
}

}  // namespace

std::optional<size_t> Body::index_of(uint64_t address) const {
    const auto found = std::ranges::lower_bound(instructions, address, {}, &Instruction::address);
    if (found == instructions.end() || found->address != address) return std::nullopt;
    return found - instructions.begin();
}

Instruction ControlFlow::instruction_at(Place place) {
    budget_.spend(1);
    return decode(program_.bytes_at(place), place.address);
}

std::shared_ptr<const Body> ControlFlow::body_around(Place place) {
    const std::optional<Extent> extent = program_.extent_around(place);
    if (!extent || extent->end - extent->start > largest_function) return nullptr;
    const Key key{place.module, extent->start};
    if (const auto known = bodies_.find(key); known != bodies_.end()) return known->second;

    auto body = std::make_shared<Body>();
    body->extent = *extent;
    for (uint64_t at = extent->start; extent->holds(at); at = body->instructions.back().end())
        body->instructions.push_back(instruction_at({place.module, at}));
    body->is_jumped_to.resize(body->instructions.size());
    for (const Instruction& instruction : body->instructions) {
        if ((instruction.flow != Flow::jump && instruction.flow != Flow::branch) ||
            !instruction.has_direct_target())
            continue;
        if (const auto index = body->index_of(instruction.target())) body->is_jumped_to[*index] = true;
    }
    if ((kept_count_ += body->instructions.size()) > most_kept_instructions) {
        bodies_.clear();
        kept_count_ = 0;
    }
    return bodies_[key] = std::move(body);
}

std::optional<Place> ControlFlow::slot_of_stub(Place place) {
    Instruction first = instruction_at(place);
    if (first.mnemonic == ZYDIS_MNEMONIC_ENDBR64) first = instruction_at({place.module, first.end()});
    // The mold linker's stubs first load their own number.
    if (first.mnemonic == ZYDIS_MNEMONIC_MOV && first.written == only(r11))
        first = instruction_at({place.module, first.end()});
    if (first.flow != Flow::jump || !first.operands[0].is_at_fixed_address()) return std::nullopt;
    return Place{place.module, first.target()};
}

Callee ControlFlow::callee_at(Place place, int depth) {
    const Key key{place.module, place.address};
    if (const auto known = callees_.find(key); known != callees_.end()) return known->second;
    const std::string_view symbol = program_.symbol_at(place);
    if (const auto behaviour = behaviour_by_name(symbol))
        return callees_[key] = {*behaviour, place, caller_saved, is_sized_delete(symbol)};
    if (!program_.is_code(place)) return {};
    if (depth > deepest_outline) return {Behaviour::has_code, place};
    if (const auto slot = slot_of_stub(place)) return callees_[key] = callee_in(*slot, depth + 1);
    // Stands in while the function's own calls are looked at.
    callees_[key] = {Behaviour::has_code, place};
    return callees_[key] = outline(place, depth);
}

Callee ControlFlow::callee_of(ModuleId module, const Instruction& instruction) {
    const Place target{module, instruction.target()};
    if (instruction.has_direct_target()) return callee_at(target);
    return instruction.operands[0].is_at_fixed_address() ? callee_in(target) : Callee();
}

Callee ControlFlow::callee_in(Place slot, int depth) {
    const Key key{slot.module, slot.address};
    if (const auto known = callees_by_slot_.find(key); known != callees_by_slot_.end()) return known->second;
    const std::optional<Program::Word> word = program_.word_at(slot);
    Callee callee;
    if (!word || !word->is_fixed) {
        callee.behaviour = free_hooks_.is_at(slot) ? Behaviour::frees : Behaviour::opaque;
    } else if (word->import.empty()) {
        callee = callee_at({slot.module, word->value}, depth);
    } else if (const auto behaviour = behaviour_by_name(word->import)) {
        callee.behaviour = *behaviour;
        callee.is_sized_delete = is_sized_delete(word->import);
    } else if (const auto place = program_.exported(word->import, slot.module)) {
        callee = callee_at(*place, depth);
        if (callee.behaviour == Behaviour::has_code && is_system_library(program_.path_of(place->module)))
            callee.behaviour = Behaviour::opaque;
    } else if (!word->import.starts_with("_Z")) {
        // The C library picks many functions when it is loaded, and exports only the code that picks.
        const auto is_there = [&](ModuleId module) {
            return program_.has_file(module) || !program_.path_of(module).starts_with('/');
        };
        if (std::ranges::all_of(program_.modules_beside(slot.module), is_there))
            callee.behaviour = Behaviour::opaque;
    }
    callee.overwrites = caller_saved;
    return callees_by_slot_[key] = callee;
}

Callee ControlFlow::outline(Place place, int depth) {
    const std::optional<Extent> extent = program_.extent_around(place);
    if (!extent || extent->end - extent->start > largest_function) return {};
    if (extent->start != place.address) return {Behaviour::has_code, place};
    bool returns = false, moved_stack = false;
    ZydisMnemonic previous = ZYDIS_MNEMONIC_INVALID;
    RegisterSet written = 0;
    for (uint64_t at = extent->start; extent->holds(at) && !(returns && written == caller_saved);) {
        const Instruction instruction = instruction_at({place.module, at});
        at = instruction.end();
        const bool follows_addition = std::exchange(previous, instruction.mnemonic) == ZYDIS_MNEMONIC_ADD &&
                                      instruction.operands[0].is(Kind::general) && !moved_stack;
        moved_stack = (instruction.written & only(rsp)) != 0;
        written |= instruction.written & caller_saved;
        if (instruction.flow == Flow::leave || instruction.flow == Flow::invalid) returns = true;
        if (instruction.flow != Flow::call && instruction.flow != Flow::jump &&
            instruction.flow != Flow::branch)
            continue;
        const Place target{place.module, instruction.target()};
        if (instruction.has_direct_target() && extent->holds(target.address)) continue;
        if (instruction.flow != Flow::call) returns = true;
        if (!instruction.has_direct_target()) {
            // A switch adds its table's address just before it jumps.
            if (instruction.flow != Flow::jump || !follows_addition) written = caller_saved;
        } else if (instruction.flow != Flow::call && !starts_function(target)) {
            written = caller_saved;
        } else if (written != caller_saved) {
            written |= callee_at(target, depth + 1).overwrites;
        }
    }
    return {returns ? Behaviour::has_code : Behaviour::never_returns, place, written};
}

bool ControlFlow::is_cold_part(Place place) {
    const std::optional<Extent> extent = program_.extent_around(place);
    return extent &&
           program_.symbol_at({place.module, extent->start}).find(".cold") != std::string_view::npos;
}

bool ControlFlow::starts_function(Place place) {
    const std::optional<Extent> extent = program_.extent_around(place);
    if (extent && extent->start == place.address) return !is_cold_part(place);
    return slot_of_stub(place).has_value();
}

std::vector<uint64_t> ControlFlow::switch_targets(ModuleId module, const Body& body, size_t jump,
                                                  uint64_t table, bool holds_addresses) {
    const std::string_view bytes = program_.bytes_at({module, table});
    const uint64_t width = holds_addresses ? 8 : 4;
    const std::optional<uint64_t> checked = checked_case_count(body, jump);
    const uint64_t count = std::min({checked.value_or(most_cases), most_cases, bytes.size() / width,
                                     room_for_table(body, table) / width});
    std::vector<uint64_t> targets;
    for (uint64_t entry = 0; entry < count; entry++) {
        int32_t distance = 0;
        std::memcpy(&distance, &bytes[entry * width], sizeof distance);
        const uint64_t target =
            holds_addresses
                ? program_.word_at({module, table + entry * width}).value_or(Program::Word()).value
                : table + distance;
        if (body.index_of(target) || is_cold_part({module, target})) {
            targets.push_back(target);
        } else if (target != body.extent.end) {  // where cases that cannot happen point
            if (!checked || !program_.is_code({module, target})) break;
            targets.push_back(target);
        }
    }
    std::ranges::sort(targets);
    targets.erase(std::unique(targets.begin(), targets.end()), targets.end());
    return targets;
}

bool ControlFlow::only_reads(const Callee& function, int depth) {
    if (function.behaviour != Behaviour::has_code || depth > deepest_outline) return false;
    const Key key{function.place.module, function.place.address};
    if (const auto [known, is_new] = only_reads_.try_emplace(key, true); !is_new) return known->second;
    const std::shared_ptr<const Body> body = body_around(function.place);
    const auto is_harmless = [&](const Instruction& instruction) {
        const bool leaves = instruction.flow == Flow::call || instruction.flow == Flow::jump ||
                            instruction.flow == Flow::branch;
        if (leaves)
            return instruction.has_direct_target() &&
                   (body->extent.holds(instruction.target()) ||
                    only_reads(callee_at({key.first, instruction.target()}), depth + 1));
        return std::ranges::none_of(instruction.operands, [](const Operand& operand) {
            return operand.is(Kind::memory) && operand.is_written && operand.number != rsp;
        });
    };
    return only_reads_[key] = body && std::ranges::all_of(body->instructions, is_harmless);
}

bool ControlFlow::serves_only_to_call(Place function, const std::set<uint64_t>& entries) {
    const std::shared_ptr<const Body> body = body_around(function);
    if (!body) return false;
    bool calls_one = false;
    // An instruction, and whether other code was called on the way there.
    std::set<std::pair<size_t, bool>> seen;
    std::vector<std::pair<size_t, bool>> pending{{0, false}};
    while (!pending.empty()) {
        auto [index, has_called] = pending.back();
        pending.pop_back();
        if (index >= body->instructions.size() || !seen.emplace(index, has_called).second) continue;
        const Instruction& instruction = body->instructions[index];
        const Flow flow = instruction.flow;
        if (flow == Flow::leave && has_called) return false;
        if (flow == Flow::next || flow == Flow::branch) pending.emplace_back(index + 1, has_called);
        if (flow != Flow::call && flow != Flow::jump && flow != Flow::branch) continue;
        const Place target{function.module, instruction.target()};
        const bool is_direct = instruction.has_direct_target();
        if (const auto inside =
                is_direct && flow != Flow::call ? body->index_of(target.address) : std::nullopt) {
            pending.emplace_back(*inside, has_called);
            continue;
        }
        if (is_direct && is_cold_part(target)) continue;
        const Callee callee = callee_of(function.module, instruction);
        if (callee.place.module == function.module && entries.contains(callee.place.address)) {
            calls_one = true;
        } else if (callee.behaviour != Behaviour::never_returns) {
            has_called = has_called || callee.behaviour == Behaviour::has_code ||
                         callee.behaviour == Behaviour::missing;
            if (flow != Flow::call && has_called) return false;
            if (flow == Flow::call) pending.emplace_back(index + 1, has_called);
        }
    }
    return calls_one;
}

std::optional<uint64_t> side_without_guess(const Body& body, size_t branch) {
    const Instruction& jump = body.instructions[branch];
    if (branch == 0 || (jump.mnemonic != ZYDIS_MNEMONIC_JZ && jump.mnemonic != ZYDIS_MNEMONIC_JNZ))
        return std::nullopt;
    size_t before = branch - 1;
    while (before > 0 && branch - before < longest_idiom && keeps_flags(body.instructions[before])) before--;
    const Instruction& test = body.instructions[before];
    const bool is_with_null = test.operands[1].is(Kind::immediate) && test.operands[1].value <= 1;
    if (test.mnemonic != ZYDIS_MNEMONIC_CMP || test.operands[0].size != 8 || is_with_null)
        return std::nullopt;
    const uint64_t side = jump.mnemonic == ZYDIS_MNEMONIC_JZ ? jump.end() : jump.target();
    const size_t first = body.index_of(side).value_or(body.instructions.size());
    RegisterSet written = 0;
    for (size_t at = first; at < std::min(first + longest_idiom, body.instructions.size()); at++) {
        const Instruction& next = body.instructions[at];
        const Operand& target = next.operands[0];
        if (next.flow == Flow::next) {
            written |= next.written;
            continue;
        }
        const bool calls_it =
            (next.flow == Flow::call || next.flow == Flow::jump) && target.is(Kind::general) &&
            (written & only(target.number)) == 0 &&
            (target.is_same_register(test.operands[0]) || target.is_same_register(test.operands[1]));
        return calls_it ? std::optional(side) : std::nullopt;
    }
    return std::nullopt;
}

}  // namespace mi::code
