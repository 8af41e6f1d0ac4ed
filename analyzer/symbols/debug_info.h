#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "symbols/source_frame.h"
#include "symbols/split_units.h"

namespace mi {

class RangeIndex {
public:
    void add(Dwarf_Die die) {
        Dwarf_Addr base = 0, start = 0, end = 0;
        for (ptrdiff_t next = 0; (next = dwarf_ranges(&die, next, &base, &start, &end)) > 0;) {
            // Linkers leave code that they discarded at address 0 or 1.
            if (start > 1 && start < end) ranges_.push_back({start, end, die});
        }
    }

    void finish() {
        std::stable_sort(ranges_.begin(), ranges_.end(),
                         [](const Range& a, const Range& b) { return a.start < b.start; });
    }

    // Each unit that has a copy of an inline function claims the one that the linker kept: the first.
    std::optional<Dwarf_Die> find(uint64_t address) const {
        auto after = std::partition_point(ranges_.begin(), ranges_.end(),
                                          [address](const Range& range) { return range.start <= address; });
        if (after == ranges_.begin()) return std::nullopt;
        const uint64_t start = std::prev(after)->start;
        auto first = std::partition_point(ranges_.begin(), after,
                                          [start](const Range& range) { return range.start < start; });
        return address < first->end ? std::optional(first->die) : std::nullopt;
    }

private:
    struct Range {
        uint64_t start;
        uint64_t end;
        Dwarf_Die die;
    };
    std::vector<Range> ranges_;
};

// The DWARF of one module. A unit is read when it is first asked about.
class DebugInfo {
public:
    // `file` must outlive this. Throws an Error that names a file that cannot be read, and the cause.
    DebugInfo(const ElfFile& file, SplitSearch split_search, const SymbolPaths& paths);

    // The same for a part that cannot be read; empty if all can. This opens every .dwo file.
    std::string problem();
    // The paths besides `file` that answers depend on so far.
    std::vector<std::string> other_paths() const;
    // The source file of the code at `address`, if its unit has only lines and functions, as with -g1. Empty
    // if it has types, and nothing if no unit has that code.
    std::optional<std::string> source_without_types(uint64_t address);

    // The functions that `address` lies in, innermost first; none if it is not described.
    std::vector<SourceFrame> frames_at(uint64_t address);
    // Their entries, outermost first.
    std::vector<Dwarf_Die> calls_at(uint64_t address);

    // Of a function or type, with its scopes.
    std::string name_of(Dwarf_Die die, int depth = 0);
    std::optional<Dwarf_Die> scope_of(Dwarf_Die die);
    std::string_view file_of(Dwarf_Die die);  // empty if unknown
    // The first typedef that names this structure: in its own unit, or in any if that is a type unit.
    std::string_view alias_of(Dwarf_Die record);
    std::string_view outermost_scope_of(Dwarf_Die die);  // empty at the top level
    bool is_local_to_its_unit(Dwarf_Die die);

    // Those in other files too.
    std::vector<Dwarf_Die> all_units();

private:
    struct UnitIndex {
        RangeIndex functions;
        std::unordered_map<const void*, Dwarf_Die> scope_of;  // a DIE has no link to its parent
        std::unordered_map<const void*, std::string_view> alias_of;
    };

    void attach_shared_file(const ElfFile& file, const SymbolPaths& paths);
    Dwarf_Die content_of(Dwarf_Die unit);
    Dwarf_Files* files_of(Dwarf_Die unit);
    void find_aliases_of_type_units();
    const std::string& arguments_of(Dwarf_Die die);
    std::string written_name_of(Dwarf_Die type);
    const UnitIndex& index_around(Dwarf_Die die);
    static void index_children(Dwarf_Die parent, std::optional<Dwarf_Die> scope, int depth, UnitIndex& index);

    std::unique_ptr<ElfFile> shared_file_;
    std::optional<DwarfSections> shared_sections_;
    DwarfSections sections_;
    Dwarf *dwarf_ = nullptr, *shared_dwarf_ = nullptr;
    SplitSearch split_search_;
    SplitUnits split_units_{sections_, split_search_};
    std::vector<Dwarf_Die> skeletons_;
    std::string damage_;
    RangeIndex units_;
    std::unordered_map<const void*, UnitIndex> indexes_;
    std::optional<std::unordered_map<const void*, std::string>> aliases_of_type_units_;
    std::unordered_map<const void*, std::string> arguments_;
    std::unordered_map<const void*, bool> has_types_;  // by unit
    int spelling_depth_ = 0;
};

}  // namespace mi
