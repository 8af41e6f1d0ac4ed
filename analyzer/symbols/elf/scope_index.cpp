#include "symbols/elf/scope_index.h"

#include "symbols/elf/code_ranges.h"
#include "symbols/elf/debug_info.h"

namespace mi {
namespace {

enum UnitTable : uint8_t { scope_table, typedef_table, function_table, tables_per_unit };

// Between two entries of a unit, by their offsets.
struct EntryLink {
    int32_t from;
    int32_t to;
};

struct UnitScopes {
    std::vector<EntryLink> scopes, typedefs;
    std::vector<CodeRange> functions;
};

bool is_named_scope(int tag) {
    return tag == DW_TAG_namespace || is_record(tag) || tag == DW_TAG_enumeration_type ||
           tag == DW_TAG_subprogram;
}

class ScopeReader {
public:
    ScopeReader(const Units& units, uint32_t unit) : units_(units), unit_(unit) {}

    UnitScopes read() {
        add_children(units_.all()[unit_], std::nullopt, 0);
        std::ranges::stable_sort(found_.typedefs, {}, &EntryLink::from);
        sort_code_ranges(found_.functions);
        return std::move(found_);
    }

private:
    int32_t offset_of(Dwarf_Die die) const { return units_.id_in(unit_, die).offset; }

    // Entries are met in the order of their offsets, so the scopes need no sorting.
    void add_children(Dwarf_Die parent, std::optional<int32_t> scope, int depth) {
        if (depth > deepest_nesting) return;
        for_children(parent, [&](Dwarf_Die child) {
            const int tag = dwarf_tag(&child);
            if (tag == DW_TAG_lexical_block) add_children(child, scope, depth + 1);
            if (tag == DW_TAG_typedef && !scope) {
                if (const auto named = linked(child, DW_AT_type); named && named->cu == child.cu)
                    found_.typedefs.push_back({offset_of(*named), offset_of(child)});
            }
            if (!is_named_scope(tag)) return;
            if (tag == DW_TAG_subprogram && has_code(child))
                add_code_ranges(child, offset_of(child), found_.functions);
            if (scope) found_.scopes.push_back({offset_of(child), *scope});
            add_children(child, offset_of(child), depth + 1);
        });
    }

    const Units& units_;
    uint32_t unit_;
    UnitScopes found_;
};

Tables scope_tables_of(DebugInfo& info) {
    std::vector<UnitScopes> found(info.units().size());
    info.read_units("Reading scopes", [&](const Units& units, const DebugInfo::NextUnit& next) {
        while (const auto unit = next()) found[*unit] = ScopeReader(units, *unit).read();
    });
    Tables tables;
    for (UnitScopes& unit : found) {
        tables.add(std::move(unit.scopes));
        tables.add(std::move(unit.typedefs));
        tables.add(std::move(unit.functions));
    }
    return tables;
}

}  // namespace

ScopeIndex::ScopeIndex(DebugInfo& info)
    : units_(info.units()), tables_(info.cached("scopes", [&] { return scope_tables_of(info); })) {}

std::optional<Dwarf_Die> ScopeIndex::follow(size_t table, Dwarf_Die from) const {
    const std::optional<DieId> id = units_.id_of(from);
    if (!id) return std::nullopt;
    const auto links = tables_.rows<EntryLink>(size_t{id->unit} * tables_per_unit + table);
    const auto link = std::ranges::lower_bound(links, id->offset, {}, &EntryLink::from);
    if (link == links.end() || link->from != id->offset) return std::nullopt;
    return units_[{id->unit, link->to}];
}

std::optional<Dwarf_Die> ScopeIndex::scope_of(Dwarf_Die die) const { return follow(scope_table, die); }

std::optional<Dwarf_Die> ScopeIndex::typedef_of(Dwarf_Die type) const { return follow(typedef_table, type); }

std::optional<Dwarf_Die> ScopeIndex::function_at(Dwarf_Die unit, uint64_t address) const {
    const std::optional<DieId> id = units_.id_of(unit);
    if (!id) return std::nullopt;
    const auto offset =
        owner_of_code(tables_.rows<CodeRange>(size_t{id->unit} * tables_per_unit + function_table), address);
    if (!offset) return std::nullopt;
    return units_[{id->unit, static_cast<int32_t>(*offset)}];
}

}  // namespace mi
