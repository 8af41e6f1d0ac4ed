// Lists the parameters that point at structures, for a FunctionIndex.
#pragma once

#include "symbols/types/module_index.h"

namespace mi {

struct ParameterRow {
    uint64_t record_name;  // its hash
    DieId function;
    DieId parameter;
    DieId record;
    int64_t position;  // among the argument registers by the ABI; -1 if that is not certain
};

// Each of these gives one table, which is sorted by the structure's name and then as in the DWARF.
Tables parameters_of_functions(DebugInfo& info, const ModuleIndex& index);
// Of the C functions that the module only declares.
Tables parameters_of_declarations(DebugInfo& info);

struct InlinedDestructors {
    std::vector<ParameterRow> parameters;  // sorted likewise
    uint64_t searched_entries = 0;
};
InlinedDestructors inlined_destructors_in(uint32_t unit, const Units& units, const ModuleIndex& index);

std::span<const ParameterRow> parameters_pointing_at(Dwarf_Die record, std::span<const ParameterRow> sorted);

uint64_t entry_of(Dwarf_Die function);

// C++'s, or the function that Rust's compiler writes to drop a value.
inline bool is_destructor(std::string_view name) {
    return name.starts_with('~') || name.starts_with("drop_in_place<");
}

}  // namespace mi
