#pragma once

#include "snapshot/snapshot.h"
#include "symbols/elf_file.h"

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
};

ModuleFiles find_module_files(const Module& module, const SymbolPaths& paths);

// The file of shared DWARF that `owner` refers to by `name` and `build_id`, or null.
std::unique_ptr<ElfFile> find_shared_debug_file(const ElfFile& owner, const std::string& name,
                                                const std::string& build_id, const SymbolPaths& paths);

}  // namespace mi
