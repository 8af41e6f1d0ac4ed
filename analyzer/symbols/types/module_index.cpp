#include "symbols/types/module_index.h"

#include <xxhash.h>

#include "symbols/elf/template_names.h"
#include "symbols/types/definition_reader.h"

namespace mi {
namespace {

// Definitions are sorted by name, variables by address, and functions by unit.
enum ModuleTable : uint8_t {
    definition_table,
    variable_table,
    thread_local_table,
    table_of_functions,
    short_names_flag
};

struct FirstPart {
    uint64_t key;
    DieId whole;
};

template <class Row>
std::vector<Row> from_all(const std::vector<UnitDefinitions>& units,
                          std::vector<Row> UnitDefinitions::*rows) {
    std::vector<Row> all;
    for (const UnitDefinitions& unit : units) all.insert(all.end(), (unit.*rows).begin(), (unit.*rows).end());
    return all;
}

// The earliest unit's copy of each is kept, whichever thread has read it.
std::vector<DieId> distinct_by_name(std::vector<UnitDefinitions::Definition> definitions) {
    std::unordered_set<uint64_t> seen(definitions.size());
    std::erase_if(definitions, [&](const auto& each) { return !seen.insert(each.identity).second; });
    std::ranges::stable_sort(definitions, {}, &UnitDefinitions::Definition::name);
    std::vector<DieId> ids(definitions.size());
    std::ranges::transform(definitions, ids.begin(), &UnitDefinitions::Definition::die);
    return ids;
}

Tables module_tables_of(DebugInfo& info) {
    std::vector<UnitDefinitions> found(info.units().size());
    info.read_units("Reading types", [&](const Units& units, const DebugInfo::NextUnit& next) {
        DefinitionReader reader(units);
        while (const auto unit = next()) found[*unit] = reader.read(*unit);
    });
    Tables tables;
    tables.add(distinct_by_name(from_all(found, &UnitDefinitions::definitions)));
    for (const auto kind : {&UnitDefinitions::variables, &UnitDefinitions::thread_local_variables}) {
        std::vector<UnitDefinitions::Variable> variables = from_all(found, kind);
        std::ranges::stable_sort(variables, {}, &UnitDefinitions::Variable::address);
        tables.add(std::move(variables));
    }
    tables.add(from_all(found, &UnitDefinitions::functions));
    tables.add(std::vector<uint8_t>{std::ranges::any_of(found, &UnitDefinitions::has_short_names)});
    return tables;
}

}  // namespace

uint64_t hash_of_name(std::string_view name) { return XXH3_64bits(name.data(), name.size()); }

std::optional<Dwarf_Die> plain_type(std::optional<Dwarf_Die> type) {
    for (int step = 0; type && step < deepest_nesting; step++) {
        const int tag = tag_of(*type);
        if (dwarf_hasattr(&*type, DW_AT_signature) != 0) {
            type = linked(*type, DW_AT_signature);
        } else if (tag == DW_TAG_typedef || tag == DW_TAG_const_type || tag == DW_TAG_volatile_type ||
                   tag == DW_TAG_restrict_type || tag == DW_TAG_atomic_type) {
            type = linked(*type, DW_AT_type);
        } else {
            return type;
        }
    }
    return std::nullopt;
}

ModuleIndex::ModuleIndex(DebugInfo& info)
    : info_(info),
      units_(info.units()),
      tables_(info.cached("definitions", [&] { return module_tables_of(info); })) {}

bool ModuleIndex::has_short_names() const { return tables_.rows<uint8_t>(short_names_flag)[0] != 0; }

std::span<const DieId> ModuleIndex::functions_in(uint32_t unit) const {
    const auto all = tables_.rows<DieId>(table_of_functions);
    return {std::ranges::lower_bound(all, unit, {}, &DieId::unit),
            std::ranges::upper_bound(all, unit, {}, &DieId::unit)};
}

std::optional<Dwarf_Die> ModuleIndex::variable_at(uint64_t address, bool thread_local_variable) const {
    using Variable = UnitDefinitions::Variable;
    const auto variables =
        tables_.rows<Variable>(thread_local_variable ? thread_local_table : variable_table);
    const auto found = std::ranges::lower_bound(variables, address, {}, &Variable::address);
    if (found == variables.end() || found->address != address) return std::nullopt;
    return units_[found->die];
}

// Those whose names do not sort before `name`.
std::span<const DieId> ModuleIndex::definitions_from(std::string_view name) const {
    const auto all = tables_.rows<DieId>(definition_table);
    return {std::ranges::lower_bound(all, name, {}, [this](DieId id) { return own_name(units_[id]); }),
            all.end()};
}

std::vector<Dwarf_Die> ModuleIndex::named(std::string_view name) const {
    std::vector<Dwarf_Die> found;
    for (const DieId id : definitions_from(name)) {
        if (own_name(units_[id]) != name) break;
        found.push_back(units_[id]);
    }
    return found;
}

std::vector<Dwarf_Die> ModuleIndex::with_instances(const std::string& name) const {
    std::vector<Dwarf_Die> found = named(name);
    const std::string prefix = name + "<";
    for (const DieId id : definitions_from(prefix)) {
        if (!own_name(units_[id]).starts_with(prefix)) break;
        found.push_back(units_[id]);
    }
    return found;
}

std::vector<Dwarf_Die> ModuleIndex::records_called(std::string_view own, const std::string& name) {
    std::vector<Dwarf_Die> found;
    const bool has_arguments = own.find('<') != std::string_view::npos;
    if (!name.ends_with('>') || (has_arguments && !has_short_names())) {
        for (const Dwarf_Die definition : named(own)) {
            if (is_record(tag_of(definition)) && info_.name_of(definition) == name)
                found.push_back(definition);
        }
        return found;
    }
    const auto [entry, is_new] = instances_.try_emplace(std::string(own.substr(0, own.find('<'))));
    for (const Dwarf_Die die : is_new ? with_instances(entry->first) : found) {
        if (is_record(tag_of(die))) entry->second.emplace(info_.name_of(die), die);
    }
    for (auto [at, end] = entry->second.equal_range(name); at != end; ++at) found.push_back(at->second);
    return found;
}

std::vector<Dwarf_Die> ModuleIndex::records_aliased(std::string_view alias) const {
    std::vector<Dwarf_Die> found;
    for (const Dwarf_Die definition : named(alias)) {
        auto record = plain_type(definition);
        if (record && is_record(tag_of(*record)) && own_name(*record).empty() &&
            dwarf_hasattr(&*record, DW_AT_declaration) == 0)
            found.push_back(*record);
    }
    return found;
}

uint64_t ModuleIndex::key_of_part(Dwarf_Die record) {
    const std::string_view own = own_name(record);
    const bool is_instance = has_short_names() && (own.ends_with('>') || lacks_arguments(record));
    return is_instance ? hash_of_name(info_.name_of(record)) : hash_of_name(own);
}

Tables ModuleIndex::find_first_parts() {
    std::vector<FirstPart> parts;
    for (const DieId whole : tables_.rows<DieId>(definition_table)) {
        for_children(units_[whole], [&](Dwarf_Die part) {
            const bool is_first = (tag_of(part) == DW_TAG_member || tag_of(part) == DW_TAG_inheritance) &&
                                  number_of(part, DW_AT_data_member_location) == 0;
            const auto type = is_first ? type_of(part) : std::nullopt;
            if (type && is_record(tag_of(*type))) parts.push_back({key_of_part(*type), whole});
        });
    }
    std::ranges::stable_sort(parts, {}, &FirstPart::key);
    Tables tables;
    tables.add(std::move(parts));
    return tables;
}

std::vector<Dwarf_Die> ModuleIndex::extending(Dwarf_Die record) {
    if (!first_parts_) first_parts_ = info_.cached("first parts", [this] { return find_first_parts(); });
    const auto parts = first_parts_->rows<FirstPart>(0);
    const uint64_t key = key_of_part(record);
    std::vector<Dwarf_Die> found;
    for (auto at = std::ranges::lower_bound(parts, key, {}, &FirstPart::key);
         at != parts.end() && at->key == key; ++at)
        found.push_back(units_[at->whole]);
    return found;
}

}  // namespace mi
