#include "symbols/types/parameter_tables.h"

#include <set>
#include <unordered_set>

namespace mi {
namespace {

bool takes_one_register(Dwarf_Die type) {
    const int tag = tag_of(type);
    if (tag == DW_TAG_base_type) {
        const uint64_t encoding = number_of(type, DW_AT_encoding).value_or(0);
        return encoding != DW_ATE_float && encoding != DW_ATE_complex_float &&
               number_of(type, DW_AT_byte_size) <= 8U;
    }
    return tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type ||
           tag == DW_TAG_rvalue_reference_type || tag == DW_TAG_enumeration_type;
}

void add_parameters(const Units& units, Dwarf_Die function, std::vector<ParameterRow>& rows) {
    // A structure may be returned through a hidden first argument.
    const std::optional<Dwarf_Die> result = type_of(function);
    int position = result && is_record(tag_of(*result)) ? -1 : 0;
    Dwarf_Die child;
    for (int status = dwarf_child(&function, &child); status == 0; status = dwarf_siblingof(&child, &child)) {
        const int tag = dwarf_tag(&child);
        // Stepping over the body would cost more than all the rest.
        if (tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block) break;
        if (tag != DW_TAG_formal_parameter) continue;
        const std::optional<Dwarf_Die> type = type_of(child);
        const auto target = type && tag_of(*type) == DW_TAG_pointer_type ? type_of(*type) : std::nullopt;
        const auto record = target && is_record(tag_of(*target)) ? units.id_of(*target) : std::nullopt;
        if (const auto id = record ? units.id_of(function) : std::nullopt)
            rows.push_back(
                {hash_of_name(own_name(*target)), *id, units.id_in(id->unit, child), *record, position});
        position = position >= 0 && type && takes_one_register(*type) ? position + 1 : -1;
    }
}

void add_inlined_destructors(const Units& units, Dwarf_Die code, int depth, InlinedDestructors& found) {
    for_children(code, [&](Dwarf_Die child) {
        found.searched_entries++;
        const int tag = tag_of(child);
        if (tag == DW_TAG_inlined_subroutine && is_destructor(own_name(child)))
            add_parameters(units, child, found.parameters);
        if ((tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block) && depth < deepest_nesting)
            add_inlined_destructors(units, child, depth + 1, found);
    });
}

Tables sorted_parameters(std::vector<ParameterRow> rows) {
    std::ranges::stable_sort(rows, {}, &ParameterRow::record_name);
    Tables tables;
    tables.add(std::move(rows));
    return tables;
}

}  // namespace

// The first range is the one with the entry, even if a cold part lies lower.
uint64_t entry_of(Dwarf_Die function) {
    Dwarf_Addr base = 0, start = 0, end = 0;
    return dwarf_ranges(&function, 0, &base, &start, &end) > 0 ? start : 0;
}

Tables parameters_of_functions(DebugInfo& info, const ModuleIndex& index) {
    return info.cached("parameters of functions", [&] {
        const Units& units = info.units();
        std::vector<ParameterRow> rows;
        // Each unit that has a copy of an inline function describes the one that the linker kept, or puts it
        // at address 0 or 1.
        std::set<std::pair<uint64_t, std::string_view>> seen;
        for (uint32_t unit = 0; unit < units.size(); unit++) {
            for (const DieId id : index.functions_in(unit)) {
                const uint64_t entry = entry_of(units[id]);
                if (entry > 1 && seen.emplace(entry, own_name(units[id])).second)
                    add_parameters(units, units[id], rows);
            }
        }
        return sorted_parameters(std::move(rows));
    });
}

Tables parameters_of_declarations(DebugInfo& info) {
    return info.cached("parameters of declarations", [&] {
        std::vector<ParameterRow> rows;
        std::unordered_set<std::string_view> seen;
        for (const Dwarf_Die unit : info.units().all()) {
            for_children(unit, [&](Dwarf_Die child) {
                if (tag_of(child) == DW_TAG_subprogram && dwarf_hasattr(&child, DW_AT_declaration) != 0 &&
                    dwarf_hasattr(&child, DW_AT_linkage_name) == 0 && dwarf_haschildren(&child) > 0 &&
                    seen.insert(own_name(child)).second)
                    add_parameters(info.units(), child, rows);
            });
        }
        return sorted_parameters(std::move(rows));
    });
}

InlinedDestructors inlined_destructors_in(uint32_t unit, const Units& units, const ModuleIndex& index) {
    InlinedDestructors found;
    for (const DieId id : index.functions_in(unit)) {
        if (entry_of(units[id]) > 1) add_inlined_destructors(units, units[id], 0, found);
    }
    std::ranges::stable_sort(found.parameters, {}, &ParameterRow::record_name);
    return found;
}

std::span<const ParameterRow> parameters_pointing_at(Dwarf_Die record, std::span<const ParameterRow> sorted) {
    const uint64_t name = hash_of_name(own_name(record));
    return {std::ranges::lower_bound(sorted, name, {}, &ParameterRow::record_name),
            std::ranges::upper_bound(sorted, name, {}, &ParameterRow::record_name)};
}

}  // namespace mi
