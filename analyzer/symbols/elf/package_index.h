// A .dwp file joins the sections of many .dwo files. Its index tells where each unit's parts begin; see
// section 7.3.5 of DWARF 5. GNU's version 2, for DWARF 4, differs only in the numbers of some sections.
#pragma once

#include <optional>
#include <string_view>
#include <unordered_map>

#include "symbols/elf/byte_reader.h"

namespace mi {

// Offsets into the package's sections.
struct Contributions {
    uint64_t abbreviations = 0;
    uint64_t lines = 0;
    uint64_t locations = 0;
    uint64_t string_offsets = 0;
    uint64_t ranges = 0;
};

// By the offset of the unit itself.
using PackageIndex = std::unordered_map<uint64_t, Contributions>;

// Of .debug_cu_index or .debug_tu_index. Nothing if it is damaged or of an unknown version.
std::optional<PackageIndex> read_package_index(std::string_view section);

}  // namespace mi
