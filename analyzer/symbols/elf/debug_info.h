#pragma once

#include <algorithm>
#include <deque>
#include <functional>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "cache/tables/lazy_tables.h"
#include "symbols/elf/code_ranges.h"
#include "symbols/elf/scope_index.h"
#include "symbols/elf/source_frame.h"
#include "symbols/elf/split_units.h"

namespace mi {

// The DWARF of one module.
class DebugInfo {
public:
    // `file` must outlive this. Throws an Error that names a file that cannot be read, and the cause.
    DebugInfo(const ElfFile& file, SplitSearch split_search, const SymbolPaths& paths);

    // Describes a part that cannot be read, with its file and the cause; empty if all can. This opens every
    // .dwo file.
    std::string problem();
    // The paths besides `file` that answers depend on so far.
    std::vector<std::string> other_paths() const;
    // Returns the source file of the code at `address` if its unit describes only lines and functions, as
    // with -g1. Returns "" if the unit has types, and nothing if no unit covers the address.
    std::optional<std::string> source_without_types(uint64_t address);

    // The functions that `address` lies in, innermost first; none if it is not described.
    std::vector<SourceFrame> frames_at(uint64_t address);
    // The DWARF entries of those functions, outermost first.
    std::vector<Dwarf_Die> calls_at(uint64_t address);

    // Of a function or type, with its scopes.
    std::string name_of(Dwarf_Die die, int depth = 0);
    std::optional<Dwarf_Die> scope_of(Dwarf_Die die);
    std::string_view file_of(Dwarf_Die die);  // empty if unknown
    // The first typedef that names this structure: in its own unit, or in any if that is a type unit.
    std::string_view alias_of(Dwarf_Die record);
    std::string_view outermost_scope_of(Dwarf_Die die);  // empty at the top level
    bool is_local_to_its_unit(Dwarf_Die die);

    // All units, including those in other files.
    const Units& units();

    // Runs `read` on each of several threads, which take the units' numbers from `next` in rising order. Each
    // thread must use only the entries that its own `units` lead to, and nothing else of this class.
    using NextUnit = std::function<std::optional<uint32_t>()>;
    void read_units(std::string_view activity,
                    const std::function<void(const Units& units, const NextUnit& next)>& read);

    // Computes an index, and caches it on disk if the DWARF is large. It must depend on nothing but the
    // DWARF.
    Tables cached(std::string_view kind, const std::function<Tables()>& compute);
    // The same for what is computed piece by piece.
    LazyTables& lazily_cached(const std::string& kind);

private:
    const TableSource& table_source();
    std::vector<SourceFrame> read_frames_at(uint64_t address);
    void attach_shared_file(const ElfFile& file, const SymbolPaths& paths);
    Dwarf_Die content_of(Dwarf_Die unit);
    Dwarf_Files* files_of(Dwarf_Die unit);
    void find_aliases_of_type_units();
    const std::string& arguments_of(Dwarf_Die die);
    std::string written_name_of(Dwarf_Die type);
    std::optional<Dwarf_Die> unit_at(uint64_t address) const;
    std::vector<Dwarf_Die> units_in(Dwarf* own, Dwarf* shared);
    Units units_of_new_handle();
    uint64_t size_of_entries();
    const ScopeIndex& scopes();

    const ElfFile& file_;
    std::unique_ptr<ElfFile> shared_file_;
    std::optional<DwarfSections> shared_sections_;
    DwarfSections sections_;
    Dwarf *dwarf_ = nullptr, *shared_dwarf_ = nullptr;
    SplitSearch split_search_;
    SplitUnits split_units_{sections_, split_search_};
    std::vector<Dwarf_Die> skeletons_;
    std::string damage_;
    std::vector<Dwarf_Die> own_units_;
    std::vector<CodeRange> unit_ranges_;
    std::deque<Units> units_;  // for each thread, starting with the caller's
    std::optional<TableSource> table_source_;
    std::optional<ScopeIndex> scopes_;
    std::map<std::string, LazyTables> lazy_tables_;  // by kind
    std::optional<std::unordered_map<const void*, std::string>> aliases_of_type_units_;
    std::unordered_map<const void*, std::string> arguments_;
    std::unordered_map<const void*, bool> has_types_;  // by unit
    int spelling_depth_ = 0;
};

}  // namespace mi
