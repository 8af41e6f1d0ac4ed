#pragma once

#include <unordered_set>

#include "symbols/elf/units.h"

namespace mi {

// What a unit adds to a ModuleIndex.
struct UnitDefinitions {
    struct Definition {
        uint64_t identity;  // the same for each unit's copy
        std::string_view name;
        DieId die;
    };
    struct Variable {
        uint64_t address;
        DieId die;
    };

    std::vector<Definition> definitions;
    std::vector<Variable> variables, thread_local_variables;
    std::vector<DieId> functions;
    bool has_short_names = false;
};

// Makes one quick pass over a unit, which decodes no type. It leaves out the definitions that it has met in
// an earlier unit.
class DefinitionReader {
public:
    // `units` must outlive this.
    explicit DefinitionReader(const Units& units) : units_(units) {}

    UnitDefinitions read(uint32_t unit);

private:
    // A class or enumeration of the unit.
    struct Scoped {
        const void* entry;
        uint64_t scope;                  // a hash, with its own name
        std::optional<Dwarf_Die> outer;  // the class that it is in
        std::optional<uint64_t> hash = {};
    };

    void add_children(Dwarf_Die parent, uint64_t scope, int depth, bool in_instance);
    void add_variable(Dwarf_Die variable);
    void add_definition(Dwarf_Die die, uint64_t identity);
    void add_short_named();
    uint64_t hash_of_type(std::optional<Dwarf_Die> type, int depth);

    const Units& units_;
    std::unordered_set<uint64_t> identities_;
    uint32_t unit_ = 0;
    UnitDefinitions found_;
    std::vector<Scoped> scoped_;
    std::vector<Dwarf_Die> short_named_;  // the definitions whose names lack their arguments
};

}  // namespace mi
