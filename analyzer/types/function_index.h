// Which of a module's functions take a pointer to which structure, and in which register.
#pragma once

#include <unordered_map>

#include "types/module_index.h"

namespace mi {

class FunctionIndex {
public:
    struct Taker {
        Dwarf_Die function;
        Dwarf_Die parameter;
        int position = 0;  // among the argument registers by the ABI; -1 if that is not certain
        uint64_t entry = 0;
    };

    // `info` must outlive this.
    FunctionIndex(DebugInfo& info, const ModuleIndex& index);

    // Those whose name `accepts`. `record` may be from another module.
    std::vector<Taker> taking(Dwarf_Die record, DebugInfo& its_info, bool (*accepts)(std::string_view name));

private:
    void add(Dwarf_Die function);

    DebugInfo& info_;
    std::unordered_map<std::string_view, std::vector<Taker>> by_name_;
};

// The index of the argument register that holds the parameter. An optimiser may have changed a local
// function's parameters, or split it. There is no answer then.
std::optional<int> argument_of(const FunctionIndex::Taker& taker, std::string_view symbol);

// Whether two entries, perhaps from different units or modules, describe one structure.
bool is_same_record(Dwarf_Die first, DebugInfo& first_info, Dwarf_Die second, DebugInfo& second_info);

}  // namespace mi
