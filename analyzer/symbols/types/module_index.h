#pragma once

#include <span>

#include "symbols/elf/debug_info.h"

namespace mi {

// An index of where a module's DWARF defines each structure, and each variable with a fixed address. It is
// built here because not all compilers write such an index.
class ModuleIndex {
public:
    // `info` must outlive this.
    explicit ModuleIndex(DebugInfo& info);

    std::optional<Dwarf_Die> variable_at(uint64_t address, bool thread_local_variable) const;

    // Structures and typedefs, by their names without scopes. One that many units repeat is listed once.
    std::vector<Dwarf_Die> named(std::string_view name) const;
    // Those, and the instances of a template of that name.
    std::vector<Dwarf_Die> with_instances(const std::string& name) const;

    // The structures whose qualified name is `name`. `own` is the unqualified name as some unit spells it,
    // perhaps without template arguments.
    std::vector<Dwarf_Die> records_called(std::string_view own, const std::string& name);

    // The structures without a name that a typedef of this name stands for.
    std::vector<Dwarf_Die> records_aliased(std::string_view alias) const;

    // Those of a unit that have code of their own.
    std::span<const DieId> functions_in(uint32_t unit) const;

    // The structures whose first member or base is a structure of the same name.
    std::vector<Dwarf_Die> extending(Dwarf_Die record);

private:
    std::span<const DieId> definitions_from(std::string_view name) const;
    bool has_short_names() const;
    uint64_t key_of_part(Dwarf_Die record);
    Tables find_first_parts();

    DebugInfo& info_;
    const Units& units_;
    Tables tables_;
    std::optional<Tables> first_parts_;
    // By template and name.
    std::map<std::string, std::multimap<std::string, Dwarf_Die>, std::less<>> instances_;
};

// Stands for the name in an index.
uint64_t hash_of_name(std::string_view name);

// Looks through typedefs and qualifiers. Empty for void.
std::optional<Dwarf_Die> plain_type(std::optional<Dwarf_Die> type);
inline std::optional<Dwarf_Die> type_of(Dwarf_Die die) { return plain_type(linked(die, DW_AT_type)); }

}  // namespace mi
