// Lists the parameters that point at structures, for a FunctionIndex.
#pragma once

#include "types/module_index.h"

namespace mi {

struct ParameterRow {
    uint64_t record_name;  // its hash
    DieId function;
    DieId parameter;
    DieId record;
    int64_t position;  // among the argument registers by the ABI; -1 if that is not certain
};

// The rows are sorted by the structure's name, and then as in the DWARF. The second table, which only inlined
// destructors have, tells how many entries the code of each unit has, as uint64_t.
enum ParameterTable : uint8_t { parameter_rows, code_entries_of_units };

Tables parameters_of_functions(DebugInfo& info, const ModuleIndex& index);
// Of the C functions that the module only declares.
Tables parameters_of_declarations(DebugInfo& info);
Tables parameters_of_inlined_destructors(DebugInfo& info, const ModuleIndex& index);

std::span<const ParameterRow> parameters_pointing_at(Dwarf_Die record, const Tables& tables);

uint64_t entry_of(Dwarf_Die function);

// C++'s, or the function that Rust's compiler writes to drop a value.
inline bool is_destructor(std::string_view name) {
    return name.starts_with('~') || name.starts_with("drop_in_place<");
}

}  // namespace mi
