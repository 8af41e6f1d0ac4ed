// What a loaded module exports and imports, and how to rebind its imports. Nothing here takes a lock or
// allocates, so the copy may use it too.
#pragma once

#include <link.h>

#include <array>
#include <span>
#include <string_view>

#include "system/range.h"

namespace mi::system {

class Linkage {
public:
    using Symbol = ElfW(Sym);

    explicit Linkage(const link_map& module);

    // Whether it exports a function of this name.
    bool defines(std::string_view name) const;
    bool imports(std::string_view name) const;
    // Whether the module's symbol, string and hash tables lie within `extent`. If not, its dynamic section
    // has been overwritten.
    bool lies_within(Range extent) const;
    // Whether it names `library` as one that it needs.
    bool needs(const link_map& library) const;

    std::span<Symbol> symbols() const { return {symbols_, symbol_count()}; }

    // Calls `visit(symbol)` for each version of `name` that it exports.
    template <class Visit>
    void for_each_definition(std::string_view name, Visit visit) const {
        for (Symbol& symbol : symbols_hashed_like(name)) {
            if (symbol.st_shndx != SHN_UNDEF && name_of(symbol) == name) visit(symbol);
        }
    }
    // False for a version that is kept for old programs.
    bool is_default_version(const Symbol& symbol) const;

    // Calls `visit(name, address)` for each exported function. Indirect functions have the address 0.
    template <class Visit>
    void for_each_function(Visit visit) const {
        for (const Symbol& symbol : symbols()) {
            if (is_function(symbol))
                visit(name_of(symbol),
                      ELF64_ST_TYPE(symbol.st_info) == STT_FUNC ? bias_ + symbol.st_value : 0);
        }
    }

    struct Binding {
        std::string_view name;
        uintptr_t slot;  // the word that holds the symbol's address, or will after the first call
        bool is_import;  // false if the module has a definition of its own
        bool is_function;
    };

    // Calls `visit(binding)` for each word that the loader fills with the address of a symbol.
    template <class Visit>
    void for_each_binding(Visit visit) const {
        for (const auto table : relocations_) {
            for (const ElfW(Rela) & relocation : table) {
                if (!stores_address(relocation)) continue;
                const Symbol& symbol = symbols_[ELF64_R_SYM(relocation.r_info)];
                visit(Binding{name_of(symbol), bias_ + relocation.r_offset, symbol.st_shndx == SHN_UNDEF,
                              ELF64_ST_TYPE(symbol.st_info) == STT_FUNC});
            }
        }
    }

private:
    static bool is_function(const Symbol& symbol);
    static bool stores_address(const ElfW(Rela) & relocation);
    std::string_view name_of(const Symbol& symbol) const { return names_ + symbol.st_name; }
    size_t symbol_count() const;
    std::span<Symbol> symbols_hashed_like(std::string_view name) const;

    uintptr_t bias_;
    const ElfW(Dyn) * entries_;
    Symbol* symbols_;
    const ElfW(Half) * versions_;
    const char* names_;
    const uint32_t *gnu_hash_, *old_hash_;
    std::array<std::span<const ElfW(Rela)>, 2> relocations_;
};

// At start-up only. Stores a word in the module's data, even if the loader has made that read-only since.
void store_in_module(const link_map& module, uintptr_t slot, uintptr_t value);

// At start-up only. Replaces every word equal to `from` in the module's RELRO data, which the loader has made
// read-only. This also reaches pointers whose relocations name no symbol.
void replace_in_sealed_data(const link_map& module, uintptr_t from, uintptr_t to);

}  // namespace mi::system
