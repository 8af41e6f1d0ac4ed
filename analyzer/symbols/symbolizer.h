#pragma once

#include <unordered_map>

#include "symbols/module_files.h"
#include "symbols/source_frame.h"
#include "symbols/symbol_table.h"

namespace mi {

class DebugInfo;

// The files that have been read so far.
struct SymbolSources {
    std::vector<ModuleId> modules;
    std::vector<std::string> shared_files;  // of DWARF that dwz has moved
    std::vector<ModuleId> split_modules;    // whose DWARF is in .dwo files
    std::string stamps;
};

// Names places in a snapshot's modules. It opens a module when first asked about it, and warns then if its
// files are missing or have changed.
class Symbolizer {
public:
    // `snapshot` must outlive this.
    Symbolizer(const Snapshot& snapshot, SymbolPaths paths);
    ~Symbolizer();

    std::string module_name(ModuleId module) const;
    std::string place_name(Place place) const;  // libfoo.so+0x1a2b

    const SymbolTable& symbols(ModuleId module, Symbol::Kind kind);
    // From the symbol table alone, which is much cheaper than DWARF.
    SourceFrame function_at(Place place);
    // With lines and inlined functions where DWARF has them. Innermost first, and never empty.
    const std::vector<SourceFrame>& frames_at(Place place);

    // Appends all that a symbolized snapshot needs. Given one, this reads no file.
    void store(std::vector<Record>& records);

    // Empty if some DWARF could not be read for lack of another file, which may yet turn up.
    std::optional<SymbolSources> sources();
    // Whether a search finds those same files, unchanged.
    bool finds(const SymbolSources& sources) { return stamps_of(sources) == sources.stamps; }

    bool has_debug_info(ModuleId module);
    // Null if the module has none, or the snapshot carries its own names.
    DebugInfo* debug_info(ModuleId module);
    const ElfFile* binary(ModuleId module) { return open(module).files.binary.get(); }

private:
    struct OpenModule {
        ModuleFiles files;
        SymbolTable tables[3];  // by Symbol::Kind
        std::unique_ptr<DebugInfo> debug_info;
        std::unordered_map<uint64_t, std::vector<SourceFrame>> frames;
        std::unordered_map<uint64_t, std::string> stored_functions;
        bool had_debug_info = false;

        void set_symbols(const std::vector<Symbol>& symbols);
    };
    OpenModule& open(ModuleId module);
    void load_stored();
    std::string stamps_of(const SymbolSources& sources);

    const Snapshot& snapshot_;
    SymbolPaths paths_;
    std::vector<std::unique_ptr<OpenModule>> modules_;
    std::vector<std::string> warned_paths_;
};

}  // namespace mi
