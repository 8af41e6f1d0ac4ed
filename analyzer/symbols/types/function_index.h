// Which of a module's functions take a pointer to which structure, and in which register.
#pragma once

#include <unordered_set>

#include "symbols/code/code_reader.h"
#include "symbols/types/parameter_tables.h"

namespace mi {

// A function that takes a pointer to some structure.
struct Taker {
    Dwarf_Die function;
    Place entry;
    int argument = 0;  // which of the argument registers holds the pointer
};

class FunctionIndex {
public:
    // The structure that is asked about, which may be from another module, and the functions that count.
    struct Wanted {
        Dwarf_Die record;
        DebugInfo& info;
        bool (*accepts)(std::string_view function_name);
    };

    // All must outlive this.
    FunctionIndex(ModuleId module, DebugInfo& info, const ModuleIndex& index, code::Program& program);

    std::vector<Taker> taking(const Wanted& wanted);
    // Those that the module only declares, and another exports. That one needs no DWARF.
    std::vector<Taker> imported_taking(const Wanted& wanted);
    // A few inlined copies of the destructor, where DWARF gives the location of `this`. In a large module,
    // not all the code is searched.
    std::vector<code::InlinedCopy> inlined_destructors(const Wanted& wanted);

private:
    struct Parameter {
        Dwarf_Die function;
        Dwarf_Die die;
        Dwarf_Die record;
        int position = 0;
    };

    Parameter parameter_in(const ParameterRow& row) const;
    void search_unit(uint32_t unit);
    std::optional<int> argument_of(const Parameter& parameter, uint64_t entry);
    std::optional<code::InlinedCopy> copy_with(const Parameter& parameter) const;
    bool is_wanted(const Parameter& parameter, const Wanted& wanted);

    ModuleId module_;
    DebugInfo& info_;
    const ModuleIndex& index_;
    code::Program& program_;
    Tables of_functions_;
    std::optional<Tables> of_declarations_;
    std::vector<std::span<const ParameterRow>> of_copies_;  // in the order in which the units were searched
    std::map<std::pair<const void*, const void*>, bool> are_same_records_;
    std::unordered_set<uint32_t> searched_units_;
    uint32_t next_unit_ = 0;  // all before it have been searched
    uint64_t searched_entries_ = 0;
};

}  // namespace mi
