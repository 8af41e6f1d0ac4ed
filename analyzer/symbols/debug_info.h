#pragma once

#include <memory>
#include <string>
#include <vector>

#include "symbols/module_files.h"

namespace mi {

struct SourceFrame {
    std::string function;  // empty if unknown
    std::string file;      // empty if unknown
    uint64_t line = 0;
    bool inlined = false;
};

// The DWARF of one module. A unit is read when an address first falls into it.
class DebugInfo {
public:
    // `file` must outlive this.
    DebugInfo(const ElfFile& file, const SymbolPaths& paths);
    ~DebugInfo();

    // The functions that `address` lies in, innermost first; none if it is not described.
    std::vector<SourceFrame> frames_at(uint64_t address);

private:
    class Reader;
    std::unique_ptr<Reader> reader_;
};

}  // namespace mi
