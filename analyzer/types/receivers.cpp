// In `struct node *n = malloc(size)`, DWARF says that right after the call, n is in the register of the
// result. So does `this` of an inlined constructor after `new`. The instructions are x86-64's.
#include "types/receivers.h"

#include <fmt/core.h>

#include "code/instruction.h"
#include "symbols/plumbing.h"

namespace mi {
namespace {

using code::Operand;

// Where the result is.
struct Holders {
    code::RegisterSet registers = code::only(code::rax);
    std::optional<int64_t> frame_slot;  // its distance from %rbp
};

template <class Number>
Number number_at(std::string_view code) {
    Number number = 0;
    code.copy(reinterpret_cast<char*>(&number), sizeof number);
    return number;
}

// The length of an instruction that goes on to the next one; 0 for any other.
size_t step_over(std::string_view bytes, uint64_t address, Holders& holders) {
    const code::Instruction instruction = code::decode(bytes, address);
    if (instruction.flow != code::Instruction::Flow::next &&
        instruction.flow != code::Instruction::Flow::branch)
        return 0;
    const Operand &to = instruction.operands[0], &from = instruction.operands[1];
    const bool copies = instruction.mnemonic == ZYDIS_MNEMONIC_MOV && from.is(Operand::Kind::general) &&
                        from.size == sizeof(void*) && (holders.registers & code::only(from.number)) != 0;
    holders.registers &= ~instruction.written;
    if (copies && to.is(Operand::Kind::general)) holders.registers |= code::only(to.number);
    if (to.is(Operand::Kind::memory) && to.is_written && to.number == code::rbp &&
        to.index == code::no_register && (copies || holders.frame_slot == to.value))
        holders.frame_slot = copies ? std::optional(to.value) : std::nullopt;
    return instruction.length;
}

// What an instruction that ends at `end` addresses with its last four bytes.
uint64_t relative_to(const ElfFile& binary, uint64_t end) {
    return end + number_at<int32_t>(binary.bytes_at(end - sizeof(int32_t)));
}

// The largest constant that is moved to one of the first two arguments just before the call. Code cannot be
// decoded backwards, so this counts only where it equals a block's size.
uint32_t constant_before(const ElfFile& binary, uint64_t return_address) {
    constexpr size_t reach = 32, call_size = 5, move_size = 5;
    const std::string_view code = binary.bytes_at(return_address - reach).substr(0, reach - call_size);
    uint32_t largest = 0;
    for (const char move : {'\xbf', '\xbe'}) {  // to %edi and %esi
        for (size_t end = code.size(); end >= move_size; end--) {
            const auto constant = number_at<uint32_t>(code.substr(end - sizeof(uint32_t)));
            if (code[end - move_size] != move || constant > UINT16_MAX) continue;
            largest = std::max(largest, constant);
            break;
        }
    }
    return largest;
}

// The call goes through a slot of the global offset table, directly or by way of a stub.
Allocation::Callee callee_before(const ElfFile& binary, uint64_t return_address) {
    constexpr size_t stub_size = 16, jump_size = 6;
    uint64_t slot = relative_to(binary, return_address);
    if (binary.bytes_at(return_address - 5).starts_with('\xe8')) {
        const size_t jump = binary.bytes_at(slot).substr(0, stub_size).find("\xff\x25");
        slot = jump != std::string_view::npos ? relative_to(binary, slot + jump + jump_size) : 0;
    }
    const std::string_view name = binary.import_at(slot);
    return name.starts_with("_Znw")   ? Allocation::Callee::scalar_new
           : name.starts_with("_Zna") ? Allocation::Callee::array_new
                                      : Allocation::Callee::other;
}

// A variable's place in the frame counts from its function's frame base. That is %rbp, or the canonical frame
// address, which lies above the saved %rbp and the return address.
bool holds_result(Dwarf_Op location, Dwarf_Die function, uint64_t address, const Holders& holders) {
    constexpr uint8_t by_dwarf_number[] = {0, 2, 1, 3, 6, 7, 5, 4, 8, 9, 10, 11, 12, 13, 14, 15};
    if (const unsigned number = location.atom - DW_OP_reg0; number < std::size(by_dwarf_number))
        return (holders.registers & code::only(by_dwarf_number[number])) != 0;
    if (location.atom != DW_OP_fbreg || !holders.frame_slot) return false;
    const std::span<const Dwarf_Op> base = location_at(function, DW_AT_frame_base, address);
    if (base.size() != 1 || (base[0].atom != DW_OP_reg6 && base[0].atom != DW_OP_call_frame_cfa))
        return false;
    return static_cast<int64_t>(location.number) + (base[0].atom == DW_OP_reg6 ? 0 : 16) ==
           *holders.frame_slot;
}

struct PointerVariable {
    Dwarf_Die die;
    Dwarf_Die type;
    std::optional<Dwarf_Die> only_within;  // a single location holds only within its scope
};

void add_pointers_in(Dwarf_Die scope, std::vector<PointerVariable>& pointers, int depth) {
    for_children(scope, [&](Dwarf_Die child) {
        const int tag = tag_of(child);
        const bool is_scope = tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine;
        if (is_scope && depth < deepest_nesting) add_pointers_in(child, pointers, depth + 1);
        if ((tag != DW_TAG_variable && tag != DW_TAG_formal_parameter) ||
            dwarf_hasattr(&child, DW_AT_location) == 0)
            return;
        if (const auto type = type_of(child); type && tag_of(*type) == DW_TAG_pointer_type)
            pointers.push_back(
                {child, *type, has_location_list(child) ? std::nullopt : std::optional(scope)});
    });
}

// Where the result is at each of the first instructions after the call.
using Course = std::vector<std::pair<uint64_t, Holders>>;

Course course_of_result(const ElfFile* binary, uint64_t address) {
    constexpr size_t most_instructions = 8;
    Course course;
    Holders holders;
    for (size_t length = 1; course.size() < most_instructions && length > 0; address += length) {
        course.emplace_back(address, holders);
        length = binary != nullptr ? step_over(binary->bytes_at(address), address, holders) : 0;
    }
    return course;
}

// The types of the variables that hold the result.
std::vector<DieId> find_pointers(const Units& units, Dwarf_Die function, const Course& course) {
    std::vector<PointerVariable> variables;
    add_pointers_in(function, variables, 0);
    std::vector<DieId> pointers;
    for (const auto& [address, holders] : course) {
        for (auto& [variable, type, only_within] : variables) {
            if (only_within && dwarf_haspc(&*only_within, address) != 1) continue;
            const std::span<const Dwarf_Op> location = location_at(variable, DW_AT_location, address);
            const bool holds = location.size() == 1 && holds_result(location[0], function, address, holders);
            if (const auto id = holds ? units.id_of(type) : std::nullopt) pointers.push_back(*id);
        }
    }
    return pointers;
}

// The key has the whole course, since the binary may be at hand in one run and missing in the next.
std::span<const DieId> cached_pointers(DebugInfo& info, Dwarf_Die function, const Course& course) {
    std::string key;
    for (const auto& [address, holders] : course)
        key += fmt::format("{} {} {}\n", address, holders.registers, holders.frame_slot.value_or(INT64_MIN));
    return info.lazily_cached("receivers").rows<DieId>(hash_of_name(key), [&] {
        return find_pointers(info.units(), function, course);
    });
}

}  // namespace

Allocation find_receiver(DwarfTypes& types, Place place) {
    DebugInfo& info = *types.debug_info(place.module);
    const Dwarf_Die function = info.calls_at(place.address).at(0);
    const ElfFile* binary = types.symbolizer().binary(place.module);
    const TypeId returned = types.intern(place.module, type_of(function));
    Allocation allocation{Allocation::Kind::received, no_type,
                          is_plumbing_function(info.name_of(function)) && returned != no_type &&
                              types[returned].name == "void*"};
    if (binary != nullptr) {
        allocation.callee = callee_before(*binary, place.address + 1);
        allocation.constant_size = constant_before(*binary, place.address + 1);
    }
    // Where one points at a base or a first member, the largest is the whole.
    bool is_tied = false;
    for (const DieId id : cached_pointers(info, function, course_of_result(binary, place.address + 1))) {
        const Dwarf_Die pointer = info.units()[id];
        allocation.passes_on |= types.intern(place.module, pointer) == returned;
        const TypeId target = types.intern(place.module, type_of(pointer));
        if (target == allocation.type || types[target].size < types[allocation.type].size) continue;
        is_tied = types[target].size == types[allocation.type].size;
        allocation.type = target;
    }
    if (is_tied) allocation.type = no_type;
    return allocation;
}

}  // namespace mi
