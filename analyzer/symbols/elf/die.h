// Small helpers on libdw's debugging information entries.
#pragma once

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <optional>
#include <span>
#include <string_view>

namespace mi {

// Damaged DWARF can nest without end, or refer in circles.
inline constexpr int deepest_nesting = 200;
inline constexpr int longest_chain = 16;

template <class Visit>
void for_children(Dwarf_Die parent, Visit visit) {
    Dwarf_Die child;
    for (int status = dwarf_child(&parent, &child); status == 0; status = dwarf_siblingof(&child, &child)) {
        // This makes the entry remember its abbreviation, which each copy would otherwise look up again.
        dwarf_tag(&child);
        visit(child);
    }
}

inline int tag_of(Dwarf_Die die) { return dwarf_tag(&die); }

inline bool is_record(int tag) {
    return tag == DW_TAG_class_type || tag == DW_TAG_structure_type || tag == DW_TAG_union_type;
}

inline bool has_code(Dwarf_Die function) {
    return dwarf_hasattr(&function, DW_AT_low_pc) != 0 || dwarf_hasattr(&function, DW_AT_ranges) != 0;
}

inline const char* inherited_text(Dwarf_Die die, unsigned name) {
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(&die, name, &attribute));
}

inline std::optional<Dwarf_Word> number_of(Dwarf_Die die, unsigned name) {
    Dwarf_Attribute attribute;
    Dwarf_Word value = 0;
    if (dwarf_formudata(dwarf_attr(&die, name, &attribute), &value) != 0) return std::nullopt;
    return value;
}

inline std::optional<Dwarf_Die> linked(Dwarf_Die die, unsigned name) {
    Dwarf_Attribute attribute;
    return dwarf_formref_die(dwarf_attr_integrate(&die, name, &attribute), &die) != nullptr
               ? std::optional(die)
               : std::nullopt;
}

// For a type that is in a type unit, other units have only a stub, which Clang does not even name.
inline Dwarf_Die behind_stub(Dwarf_Die die) {
    return dwarf_hasattr(&die, DW_AT_signature) != 0 ? linked(die, DW_AT_signature).value_or(die) : die;
}

// Empty if it has none.
inline std::string_view own_name(Dwarf_Die die) {
    const char* name = inherited_text(die, DW_AT_name);
    if (name == nullptr) name = inherited_text(behind_stub(die), DW_AT_name);
    return name != nullptr ? name : "";
}

inline std::span<const Dwarf_Op> location_at(Dwarf_Die die, unsigned name, uint64_t address) {
    Dwarf_Attribute attribute;
    Dwarf_Op* operations = nullptr;
    size_t count = 0;
    if (dwarf_getlocation_addr(dwarf_attr(&die, name, &attribute), address, &operations, &count, 1) != 1)
        return {};
    return {operations, count};
}

inline bool has_location_list(Dwarf_Die variable) {
    Dwarf_Attribute attribute;
    const unsigned form = dwarf_whatform(dwarf_attr(&variable, DW_AT_location, &attribute));
    return form == DW_FORM_sec_offset || form == DW_FORM_loclistx;
}

inline Dwarf_Die declaration_of(Dwarf_Die die) {
    for (int step = 0; step < longest_chain; step++) {
        Dwarf_Attribute link;
        const bool has_link = dwarf_attr(&die, DW_AT_abstract_origin, &link) != nullptr ||
                              dwarf_attr(&die, DW_AT_specification, &link) != nullptr;
        if (!has_link || dwarf_formref_die(&link, &die) == nullptr) break;
    }
    return die;
}

}  // namespace mi
