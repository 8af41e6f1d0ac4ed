// In `struct node *n = malloc(size)`, DWARF says that right after the call, n is in the register of the
// result. So does `this` of an inlined constructor after `new`.
#include "symbols/types/receivers.h"

#include <fmt/core.h>

#include "arch/types/call_result.h"
#include "symbols/elf/plumbing.h"

namespace mi {
namespace {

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
using Course = std::vector<std::pair<uint64_t, ResultPlaces>>;

Course course_of_result(const ElfFile* binary, uint64_t address) {
    constexpr size_t most_instructions = 8;
    Course course;
    ResultPlaces places;
    for (size_t length = 1; course.size() < most_instructions && length > 0; address += length) {
        course.emplace_back(address, places);
        length = binary != nullptr ? step_over(binary->bytes_at(address), address, places) : 0;
    }
    return course;
}

// The types of the variables that hold the result.
std::vector<DieId> find_pointers(const Units& units, Dwarf_Die function, const Course& course) {
    std::vector<PointerVariable> variables;
    add_pointers_in(function, variables, 0);
    std::vector<DieId> pointers;
    for (const auto& [address, places] : course) {
        for (auto& [variable, type, only_within] : variables) {
            if (only_within && dwarf_haspc(&*only_within, address) != 1) continue;
            const std::span<const Dwarf_Op> location = location_at(variable, DW_AT_location, address);
            const bool holds = location.size() == 1 && holds_result(location[0], function, address, places);
            if (const auto id = holds ? units.id_of(type) : std::nullopt) pointers.push_back(*id);
        }
    }
    return pointers;
}

// The key has the whole course, since the binary may be at hand in one run and missing in the next.
std::span<const DieId> cached_pointers(DebugInfo& info, Dwarf_Die function, const Course& course) {
    std::string key;
    for (const auto& [address, places] : course)
        key += fmt::format("{} {} {}\n", address, places.registers, places.frame_slot.value_or(INT64_MIN));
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
