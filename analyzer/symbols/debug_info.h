#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "symbols/die.h"
#include "symbols/module_files.h"
#include "symbols/source_frame.h"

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
    // `file` must outlive this.
    DebugInfo(const ElfFile& file, const SymbolPaths& paths);

    bool is_readable() const { return dwarf_ != nullptr; }
    const ElfFile* shared_file() const { return shared_file_.get(); }

    // The functions that `address` lies in, innermost first; none if it is not described.
    std::vector<SourceFrame> frames_at(uint64_t address);
    // Their entries, outermost first.
    std::vector<Dwarf_Die> calls_at(uint64_t address);

    // Of a function or type, with its scopes.
    std::string name_of(Dwarf_Die die, int depth = 0);
    std::optional<Dwarf_Die> scope_of(Dwarf_Die die);
    // The first typedef in its unit that names this structure.
    std::string_view alias_of(Dwarf_Die record);
    std::string_view outermost_scope_of(Dwarf_Die die);  // empty at the top level
    bool is_local_to_its_unit(Dwarf_Die die);

    // Those that dwz has moved to a shared file too.
    std::vector<Dwarf_Die> all_units();
    // A letter for each unit that -gsplit-dwarf has moved out, which tells whether its file is there.
    std::string split_units_found();

private:
    using DwarfHandle = std::unique_ptr<Dwarf, decltype(&dwarf_end)>;

    struct UnitIndex {
        RangeIndex functions;
        std::unordered_map<const void*, Dwarf_Die> scope_of;  // a DIE has no link to its parent
        std::unordered_map<const void*, std::string_view> alias_of;
    };

    static DwarfHandle open(const ElfFile& file);
    bool attach_shared_file(const ElfFile& file, const SymbolPaths& paths);
    const UnitIndex& index_around(Dwarf_Die die);
    static void index_children(Dwarf_Die parent, std::optional<Dwarf_Die> scope, int depth, UnitIndex& index);

    std::unique_ptr<ElfFile> shared_file_;
    DwarfHandle shared_dwarf_{nullptr, &dwarf_end};
    DwarfHandle dwarf_;
    RangeIndex units_;
    std::unordered_map<const void*, UnitIndex> indexes_;
};

}  // namespace mi
