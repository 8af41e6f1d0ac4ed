#pragma once

#include "cache/tables/tables.h"
#include "symbols/elf/units.h"

namespace mi {

class DebugInfo;

// The links that DWARF lacks: from an entry to its scope, from a type to its typedef, and from an address to
// its function. Each stays within one unit.
class ScopeIndex {
public:
    // `info` must outlive this.
    explicit ScopeIndex(DebugInfo& info);

    // Of a namespace, class, enumeration or function. Nothing at the top level.
    std::optional<Dwarf_Die> scope_of(Dwarf_Die die) const;
    // The first at the top level.
    std::optional<Dwarf_Die> typedef_of(Dwarf_Die type) const;
    std::optional<Dwarf_Die> function_at(Dwarf_Die unit, uint64_t address) const;

private:
    std::optional<Dwarf_Die> follow(size_t table, Dwarf_Die from) const;

    const Units& units_;
    Tables tables_;
};

}  // namespace mi
