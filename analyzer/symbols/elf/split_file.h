#pragma once

#include "symbols/elf/die.h"
#include "symbols/elf/dwarf_sections.h"
#include "symbols/elf/package_index.h"

namespace mi {

// A .dwo file, or a .dwp package of many. -gsplit-dwarf moves each unit's entries there, and leaves a
// "skeleton" unit in the binary, which has the unit's id and all that the linker had to relocate.
class SplitFile {
public:
    // `file` must be patchable, and `binary` must outlive this. Throws an Error that names the file and the
    // cause.
    SplitFile(std::unique_ptr<ElfFile> file, const DwarfSections& binary);

    // The unit that belongs to that skeleton, if it is in this file. Each unit is returned only once.
    std::optional<Dwarf_Die> take_unit(uint64_t id, Dwarf_Die skeleton);
    const std::vector<Dwarf_Die>& type_units() const { return type_units_; }

private:
    struct Header;

    void rewrite_units(const char* section, const PackageIndex& units, const PackageIndex& type_units);
    uint64_t copy_abbreviations(const Header& header, const Contributions& parts);
    void find_units(Dwarf* dwarf);
    Contributions parts_of(Dwarf_Die unit) const;
    [[noreturn]] void fail(const char* part) const;

    std::unique_ptr<ElfFile> file_;
    DwarfSections sections_;
    std::string abbreviations_;
    // Where the table for type units with these abbreviations and string offsets is.
    std::map<std::pair<uint64_t, uint64_t>, uint64_t> type_tables_;
    std::unordered_map<const void*, Contributions> parts_;  // by a unit's first entry
    std::unordered_map<uint64_t, Dwarf_Die> units_;         // by id
    std::vector<Dwarf_Die> type_units_;
};

}  // namespace mi
