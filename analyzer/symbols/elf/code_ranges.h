// Finds the unit or function that has the code at an address.
#pragma once

#include <algorithm>
#include <vector>

#include "symbols/elf/die.h"

namespace mi {

struct CodeRange {
    uint64_t start;
    uint64_t end;
    int64_t owner;  // the caller's number for the entry
};

inline void add_code_ranges(Dwarf_Die die, int64_t owner, std::vector<CodeRange>& ranges) {
    Dwarf_Addr base = 0, start = 0, end = 0;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(&die, next, &base, &start, &end)) > 0;) {
        // Linkers leave code that they discarded at address 0 or 1.
        if (start > 1 && start < end) ranges.push_back({start, end, owner});
    }
}

inline void sort_code_ranges(std::vector<CodeRange>& ranges) {
    std::ranges::stable_sort(ranges, {}, &CodeRange::start);
}

// Every unit with a copy of an inline function claims the code that the linker kept. That is the first
// unit's.
inline std::optional<int64_t> owner_of_code(std::span<const CodeRange> sorted, uint64_t address) {
    const auto after = std::ranges::upper_bound(sorted, address, {}, &CodeRange::start);
    if (after == sorted.begin()) return std::nullopt;
    const auto first = std::ranges::lower_bound(sorted, std::prev(after)->start, {}, &CodeRange::start);
    return address < first->end ? std::optional(first->owner) : std::nullopt;
}

}  // namespace mi
