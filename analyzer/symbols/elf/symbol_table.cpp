#include "symbols/elf/symbol_table.h"

#include <algorithm>
#include <tuple>

namespace mi {

SymbolTable::SymbolTable(const std::vector<Symbol>& symbols, Symbol::Kind kind) {
    for (const Symbol& symbol : symbols) {
        if (symbol.kind == kind) symbols_.push_back(symbol);
    }
    const auto rank = [](const Symbol& symbol) {
        const size_t underscores = symbol.name.find_first_not_of('_');
        return std::tuple(symbol.start, ~symbol.size, !symbol.global, underscores, symbol.name.size(),
                          symbol.name);
    };
    std::sort(symbols_.begin(), symbols_.end(), [&](const Symbol& a, const Symbol& b) {
        return a.start != b.start ? a.start < b.start : rank(a) < rank(b);
    });
    const auto is_alias = [](const Symbol& a, const Symbol& b) {
        return a.start == b.start && a.size == b.size;
    };
    for (size_t index = symbols_.size(); index-- > 1;) {
        Symbol &earlier = symbols_[index - 1], &later = symbols_[index];
        // The variants of a constructor or destructor differ in one character.
        const auto rest = std::ranges::mismatch(earlier.name, later.name);
        const bool are_variants =
            earlier.name.size() == later.name.size() &&
            (rest.in1 == earlier.name.end() || std::equal(rest.in1 + 1, earlier.name.end(), rest.in2 + 1)) &&
            rest.in1 != earlier.name.begin() && (rest.in1[-1] == 'C' || rest.in1[-1] == 'D');
        if (is_alias(earlier, later))
            earlier.folded = later.folded || !(are_variants || later.name.starts_with(earlier.name));
    }
    symbols_.erase(std::unique(symbols_.begin(), symbols_.end(), is_alias), symbols_.end());

    uint64_t furthest = 0;
    for (const Symbol& symbol : symbols_) {
        furthest = std::max(furthest, symbol.start + symbol.size);
        furthest_end_.push_back(furthest);
    }
}

const Symbol* SymbolTable::covering(uint64_t address) const {
    const auto starts_before = [address](const Symbol& symbol) { return symbol.start <= address; };
    size_t index = std::partition_point(symbols_.begin(), symbols_.end(), starts_before) - symbols_.begin();
    while (index-- > 0 && furthest_end_[index] > address) {
        if (address - symbols_[index].start < symbols_[index].size) return &symbols_[index];
    }
    return nullptr;
}

}  // namespace mi
