#pragma once

#include <map>

#include "symbols/elf/symbol_table.h"
#include "symbols/types/module_index.h"

namespace mi {

// Finds a class in one module's DWARF by the mangled name in its type_info. A template may have thousands of
// instances, so whatever is searched is indexed first.
class ClassFinder {
public:
    // All must outlive this.
    ClassFinder(DebugInfo& info, const ModuleIndex& index, const SymbolTable& functions)
        : info_(info), index_(index), functions_(functions) {}

    std::vector<Dwarf_Die> definitions_of(std::string_view mangled);

private:
    // The classes whose names differ only in scopes and template arguments.
    struct Family {
        std::vector<Dwarf_Die> all;
        std::multimap<std::string_view, Dwarf_Die> by_member;  // the first that has a linkage name
        std::multimap<std::string, Dwarf_Die> by_name;         // filled on first use
    };

    Family& family_of(const std::string& identifier);
    std::vector<Dwarf_Die> with_code(std::string_view mangled, const std::string& identifier);
    std::vector<Dwarf_Die> with_name(Family& family, const std::string& name);

    DebugInfo& info_;
    const ModuleIndex& index_;
    const SymbolTable& functions_;
    std::unordered_map<std::string, Family> families_;
    std::optional<std::multimap<std::string_view, uint64_t>> member_code_;
};

}  // namespace mi
