#pragma once

#include "snapshot/snapshot.h"
#include "symbols/elf/elf_file.h"

namespace mi {

struct SymbolPaths {
    std::vector<std::string> debug_dirs;
    std::string sysroot;  // stands for the root directory of the profiled process
};

// The files that are proven to describe a module. Either may be null.
struct ModuleFiles {
    std::unique_ptr<ElfFile> binary;
    std::unique_ptr<ElfFile> debug;
    std::string problem;  // why there is neither
    // Why a file that should have the DWARF cannot give it, as a sentence that names the file.
    std::string fault;
};

ModuleFiles find_module_files(const Module& module, const SymbolPaths& paths);

// Where a module's .dwp and .dwo files may be. Their units have ids, so a wrong file does no harm.
class SplitSearch {
public:
    SplitSearch(const Module& module, const ModuleFiles& files, const SymbolPaths& paths);

    // For the .dwo file that the compiler has written to `recorded`.
    std::vector<std::string> paths_for(const std::string& recorded) const;

private:
    std::string sysroot_;
    std::vector<std::string> packages_;
    std::vector<std::string> folders_;  // each ends in a slash
};

// The file of shared DWARF that `owner` refers to by `name` and `build_id`, or null.
std::unique_ptr<ElfFile> find_shared_debug_file(const ElfFile& owner, const std::string& name,
                                                const std::string& build_id, const SymbolPaths& paths);

}  // namespace mi
