#pragma once

#include <vector>

#include "symbols/elf/elf_file.h"

namespace mi {

// The symbols of one kind, by address. Among aliases, it keeps the name that people write in source code.
class SymbolTable {
public:
    SymbolTable() = default;
    SymbolTable(const std::vector<Symbol>& symbols, Symbol::Kind kind);

    // The innermost symbol whose range holds `address`, or null.
    const Symbol* covering(uint64_t address) const;
    const std::vector<Symbol>& all() const { return symbols_; }

private:
    std::vector<Symbol> symbols_;
    std::vector<uint64_t> furthest_end_;  // of the symbols up to this one
};

}  // namespace mi
