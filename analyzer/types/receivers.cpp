// In `struct node *n = malloc(size)`, DWARF says that right after the call, n is in the register of the
// result. So does `this` of an inlined constructor after `new`. The instructions are x86-64's.
#include "types/receivers.h"

#include <bitset>

#include "symbols/plumbing.h"

namespace mi {
namespace {

using Registers = std::bitset<16>;

// The length of an instruction that leaves the result where it is, or copies it; 0 for any other.
size_t step_over(std::string_view code, Registers& holders) {
    constexpr uint8_t dwarf_numbers[] = {0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15};
    if (code.size() < 6) return 0;
    const auto byte = [code](size_t index) { return static_cast<uint8_t>(code[index]); };
    if ((byte(0) & 0xfe) == 0x48 && byte(1) == 0x89 && (byte(2) & 0xf8) == 0xc0) {  // mov %rax, REGISTER
        holders.set(dwarf_numbers[(byte(0) & 1) * 8 + (byte(2) & 7)]);
        return 3;
    }
    if (code.starts_with("\x48\x85\xc0")) return 3;                     // test %rax, %rax
    if (code.starts_with("\x66\x0f\xef") && byte(3) >= 0xc0) return 4;  // pxor
    if (code.starts_with("\x0f\x57") && byte(2) >= 0xc0) return 3;      // xorps
    return byte(0) == 0x74 ? 2 : code.starts_with("\x0f\x84") ? 6 : 0;  // je
}

// What an instruction that ends at `end` addresses with its last four bytes.
uint64_t relative_to(const ElfFile& binary, uint64_t end) {
    int32_t distance = 0;
    binary.bytes_at(end - sizeof distance).copy(reinterpret_cast<char*>(&distance), sizeof distance);
    return end + distance;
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

void add_pointers_in(Dwarf_Die scope, uint64_t address, Registers holders, std::vector<Dwarf_Die>& pointers,
                     int depth) {
    for_children(scope, [&](Dwarf_Die child) {
        const int tag = tag_of(child);
        const bool is_scope = tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine;
        if (is_scope && depth < deepest_nesting)
            add_pointers_in(child, address, holders, pointers, depth + 1);
        if (tag != DW_TAG_variable && tag != DW_TAG_formal_parameter) return;
        // A single location holds only within its scope.
        if (dwarf_haspc(&scope, address) != 1 && !has_location_list(child)) return;
        const std::span<const Dwarf_Op> location = location_at(child, DW_AT_location, address);
        const unsigned number = location.size() == 1 ? location[0].atom - DW_OP_reg0 : UINT32_MAX;
        const auto type = number < holders.size() && holders[number] ? type_of(child) : std::nullopt;
        if (type && tag_of(*type) == DW_TAG_pointer_type) pointers.push_back(*type);
    });
}

}  // namespace

Allocation find_receiver(DwarfTypes& types, Place place) {
    constexpr int most_instructions = 5;
    DebugInfo& info = *types.debug_info(place.module);
    const Dwarf_Die function = info.calls_at(place.address).at(0);
    const ElfFile* binary = types.symbolizer().binary(place.module);
    std::vector<Dwarf_Die> pointers;
    Registers holders(1);
    uint64_t address = place.address + 1;
    for (size_t count = 0, length = 1; count < most_instructions && length > 0; count++, address += length) {
        add_pointers_in(function, address, holders, pointers, 0);
        length = binary != nullptr ? step_over(binary->bytes_at(address), holders) : 0;
    }

    const TypeId returned = types.intern(place.module, type_of(function));
    Allocation allocation{Allocation::Kind::received, no_type,
                          is_plumbing_function(info.name_of(function)) && returned != no_type &&
                              types[returned].name == "void*"};
    if (binary != nullptr) allocation.callee = callee_before(*binary, place.address + 1);
    // Where one points at a base or a first member, the largest is the whole.
    bool is_tied = false;
    for (const Dwarf_Die pointer : pointers) {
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
