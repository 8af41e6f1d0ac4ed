#pragma once

#include <unordered_map>

#include "symbols/elf/module_files.h"
#include "symbols/elf/source_frame.h"
#include "symbols/elf/symbol_table.h"

namespace mi {

class DebugInfo;

// The files that have been read so far.
struct SymbolSources {
    std::vector<ModuleId> modules;
    std::vector<std::string> other_paths;  // of dwz's files, and of .dwo and .dwp files that were looked for
    std::vector<std::optional<std::string>> problems;  // of those `modules` whose DWARF was read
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

    // Appends all the names that a symbolized snapshot needs. For such a snapshot, a Symbolizer reads no
    // files.
    void store(std::vector<Record>& records);

    // Empty if a module's DWARF could not be read at all, since a file that it lacks may yet turn up.
    std::optional<SymbolSources> sources();
    // Whether a new search finds the same files, unchanged. If so, it repeats the warnings about them, and
    // counts them among its sources.
    bool finds(const SymbolSources& sources);

    // Why some or all of a module's debug information cannot be read, as a sentence that names the file.
    // Empty if it can, or if there is no sign of any.
    const std::string& problem_of(ModuleId module);
    // For a module that has DWARF: a clause that says why the code at `place` has no types. Empty if it has
    // them.
    std::string why_untyped(Place place);

    bool has_debug_info(ModuleId module);
    // Null if the module has none, or the snapshot carries its own names.
    DebugInfo* debug_info(ModuleId module);
    const ElfFile* binary(ModuleId module) { return open(module).files.binary.get(); }

private:
    struct OpenModule {
        ModuleFiles files;
        std::unique_ptr<ElfFile> embedded_symbols;
        SymbolTable tables[3];  // by Symbol::Kind
        std::unique_ptr<DebugInfo> debug_info;
        std::unordered_map<uint64_t, std::vector<SourceFrame>> frames;
        std::unordered_map<uint64_t, std::string> stored_functions;
        std::unordered_map<uint64_t, std::string> stored_untyped;
        bool had_debug_info = false;
        bool is_dwarf_unreadable = false;
        std::optional<std::string> problem;

        void set_symbols(const std::vector<Symbol>& symbols);
    };
    OpenModule& open(ModuleId module);
    std::vector<Symbol> best_symbols(ModuleId module);
    void warn(ModuleId module, const std::string& message);
    void note_problem(ModuleId module, const std::string& problem);
    void load_stored();
    std::string stamps_of(const SymbolSources& sources);

    const Snapshot& snapshot_;
    SymbolPaths paths_;
    std::vector<std::unique_ptr<OpenModule>> modules_;
    std::vector<std::string> warned_paths_;
    std::vector<std::string> found_paths_;  // the other paths that finds() has accepted
};

}  // namespace mi
