#pragma once

#include "symbols/elf/module_files.h"
#include "symbols/elf/split_file.h"

namespace mi {

// Finds the entries that -gsplit-dwarf has moved out of one module.
class SplitUnits {
public:
    // The arguments must outlive this.
    SplitUnits(const DwarfSections& binary, const SplitSearch& search) : binary_(binary), search_(search) {}

    // libdw mistakes a DWARF 4 skeleton that has entries of its own for a split unit, and then finds no lines
    // for it. So the id attribute that marks a skeleton is renamed before libdw sees the binary's sections.
    static void hide_skeletons(DwarfSections& binary);
    static bool is_skeleton(Dwarf_Die unit);

    // The split unit of a skeleton, or nothing if no file has it.
    std::optional<Dwarf_Die> content_of(Dwarf_Die skeleton);
    // Nothing unless `unit` is one that content_of has given.
    std::optional<Dwarf_Die> skeleton_of(Dwarf_Die unit) const;
    // Of the files that content_of has found a unit in.
    const std::vector<Dwarf_Die>& type_units() const { return type_units_; }

    // Every path that was looked at, whether there is a file or not.
    std::vector<std::string> paths_tried() const;
    // Why units were not found, with the file's name; empty if all were.
    std::string problem() const;

private:
    struct Candidate {
        std::unique_ptr<SplitFile> file;
        std::string problem;  // with a file that cannot be read
        bool is_used = false;
    };
    Candidate& open(const std::string& path);
    std::optional<Dwarf_Die> find(Dwarf_Die skeleton);

    const DwarfSections& binary_;
    const SplitSearch& search_;
    std::map<std::string, Candidate> candidates_;
    std::unordered_map<const void*, std::optional<Dwarf_Die>> contents_;
    std::unordered_map<const void*, Dwarf_Die> skeletons_;
    std::vector<Dwarf_Die> type_units_;
    std::map<const void*, std::string> problems_;  // by skeleton, so in the binary's order
};

}  // namespace mi
