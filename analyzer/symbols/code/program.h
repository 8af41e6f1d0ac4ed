// The machine code and constant data of a snapshot's modules, linked as the loader would link them. It needs
// neither symbols nor DWARF: the unwind tables say where functions start, and the relocations where a call
// leaves its module.
#pragma once

#include <optional>
#include <unordered_map>

#include "symbols/elf/symbolizer.h"

namespace mi::code {

// The addresses of a function, or of a part of one that the compiler has moved away.
struct Extent {
    uint64_t start = 0;
    uint64_t end = 0;

    bool holds(uint64_t address) const { return address >= start && address < end; }
};

class Program {
public:
    // A word of a module's data, once it is loaded.
    struct Word {
        uint64_t value = 0;       // a number, or an address as the module's file has it
        std::string_view import;  // if not empty, the word is this symbol's address instead
        bool is_fixed = false;    // the program cannot change it
    };

    // Both must outlive this.
    Program(const Snapshot& snapshot, Symbolizer& symbolizer);
    ~Program();

    bool has_file(ModuleId module);
    // To the end of the segment. Empty if the module's file is missing, or is for another architecture.
    std::string_view bytes_at(Place place);
    bool is_code(Place place);
    std::optional<Word> word_at(Place place);
    std::optional<Extent> extent_around(Place place);
    // Of the function that starts there; empty if it has none.
    std::string_view symbol_at(Place place);
    bool is_global(Place function);
    const Symbol* variable_around(Place place) {
        return symbolizer_.symbols(place.module, Symbol::Kind::variable).covering(place.address);
    }
    const std::string& path_of(ModuleId module) const { return snapshot_.modules[module].path; }

    // The modules of the same process, starting with this one.
    std::vector<ModuleId> modules_beside(ModuleId module) const;
    std::optional<Place> exported_by(ModuleId module, std::string_view symbol);
    std::optional<Place> exported(std::string_view symbol, ModuleId importer);
    // Where the word lies that holds a virtual function. `vtable` is where whole objects point, and `offset`
    // is the place in such an object of the vtable pointer that the call goes through.
    std::optional<Place> vtable_slot(Place vtable, uint64_t offset, uint32_t slot);

private:
    struct Image;
    Image& image_of(ModuleId module);

    const Snapshot& snapshot_;
    Symbolizer& symbolizer_;
    std::vector<std::unique_ptr<Image>> images_;
};

}  // namespace mi::code
