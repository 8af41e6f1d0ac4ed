#pragma once

#include <span>
#include <unordered_set>

#include "symbols/debug_info.h"

namespace mi {

// Where a module's DWARF defines each structure and each variable with a fixed address. Neither has a table
// that all compilers write, so this takes one quick pass over the module, which decodes no type.
class ModuleIndex {
public:
    struct Definition {
        std::string_view name;  // without scopes; a typedef's too
        Dwarf_Die die;
    };

    explicit ModuleIndex(DebugInfo& info);

    std::optional<Dwarf_Die> variable_at(uint64_t address, bool thread_local_variable) const;

    // A definition that many units repeat is listed once.
    std::span<const Definition> named(std::string_view name) const;
    // Those, and the instances of a template of that name.
    std::vector<Dwarf_Die> with_instances(const std::string& name) const;

    // The structures whose name with its scopes is `name`. `own` is that name as some unit has it, without
    // scopes, and perhaps without a template's arguments.
    std::vector<Dwarf_Die> records_called(std::string_view own, const std::string& name);

    // The structures without a name that a typedef of this name stands for.
    std::vector<Dwarf_Die> records_aliased(std::string_view alias) const;

    // The functions that have code of their own.
    const std::vector<Dwarf_Die>& functions() const { return functions_; }

    // The structures whose first member or base is a structure of the same name.
    std::vector<Dwarf_Die> extending(Dwarf_Die record);

private:
    void add_children(Dwarf_Die parent, uint64_t scope, int depth, bool in_instance);
    void add_variable(Dwarf_Die variable);
    void add_definition(Dwarf_Die die, uint64_t identity);
    void add_short_named();
    uint64_t hash_of_type(std::optional<Dwarf_Die> type, int depth);
    std::string key_of_part(Dwarf_Die record);

    DebugInfo& info_;
    // Of the unit being read: each class and enumeration with its scope, and the definitions whose names lack
    // their arguments.
    struct Scoped {
        const void* entry;
        uint64_t scope;                  // a hash, with its own name
        std::optional<Dwarf_Die> outer;  // the class that it is in
        std::optional<uint64_t> hash = {};
    };
    std::vector<Scoped> scoped_;
    std::vector<Dwarf_Die> short_named_;
    bool has_short_names_ = false;
    std::map<std::string, std::multimap<std::string, Dwarf_Die>, std::less<>>
        instances_;  // by template and name

    std::vector<Definition> definitions_;  // by name
    std::vector<Dwarf_Die> functions_;
    std::unordered_set<uint64_t> identities_;
    std::unordered_map<uint64_t, Dwarf_Die> variables_[2];
    std::optional<std::unordered_multimap<std::string, Dwarf_Die>> by_first_part_;
};

// Looks through typedefs and qualifiers. Empty for void.
std::optional<Dwarf_Die> plain_type(std::optional<Dwarf_Die> type);
inline std::optional<Dwarf_Die> type_of(Dwarf_Die die) { return plain_type(linked(die, DW_AT_type)); }

}  // namespace mi
