#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "symbols/elf/die.h"

namespace mi {

// Identifies a DWARF entry in a way that is the same in every thread and every run.
struct DieId {
    uint32_t unit = 0;
    int32_t offset = 0;  // from the unit's first entry
};

// All units of a module, numbered, as one libdw handle gives them.
class Units {
public:
    explicit Units(std::vector<Dwarf_Die> units) : units_(std::move(units)) {
        for (uint32_t number = 0; number < size(); number++) numbers_.emplace(units_[number].cu, number);
    }

    uint32_t size() const { return static_cast<uint32_t>(units_.size()); }
    const std::vector<Dwarf_Die>& all() const { return units_; }

    // Nothing if damage has led to an entry outside these units.
    std::optional<DieId> id_of(Dwarf_Die die) const {
        const auto found = numbers_.find(die.cu);
        return found != numbers_.end() ? std::optional(id_in(found->second, die)) : std::nullopt;
    }

    DieId id_in(uint32_t unit, Dwarf_Die die) const {
        return {unit, static_cast<int32_t>(static_cast<char*>(die.addr) - start_of(unit))};
    }

    // This is what dwarf_die_addr_die gives, without its search for the unit.
    Dwarf_Die operator[](DieId id) const {
        Dwarf_Die die{};
        die.addr = start_of(id.unit) + id.offset;
        die.cu = units_[id.unit].cu;
        return die;
    }

private:
    char* start_of(uint32_t unit) const { return static_cast<char*>(units_[unit].addr); }

    std::vector<Dwarf_Die> units_;
    std::unordered_map<const Dwarf_CU*, uint32_t> numbers_;
};

}  // namespace mi
