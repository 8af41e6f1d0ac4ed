// How DwarfTypes finds the entry for a name, a variable, a vtable or an allocation. Where more than one
// fits, there is no answer.
#include <set>

#include "symbols/elf/plumbing.h"
#include "symbols/elf/source_names.h"
#include "symbols/elf/vtable_names.h"
#include "symbols/types/dwarf_types.h"
#include "symbols/types/makers.h"
#include "symbols/types/receivers.h"

namespace mi {

ModuleIndex* DwarfTypes::index_of(ModuleId module) {
    if (!indexes_[module]) {
        DebugInfo* info = debug_info(module);
        if (info == nullptr) return nullptr;
        indexes_[module] = std::make_unique<ModuleIndex>(*info);
        symbolizer_.problem_of(module);  // warns of the units that are missing from it
    }
    return indexes_[module].get();
}

std::vector<ModuleId> DwarfTypes::modules_from(ModuleId first) const {
    std::vector<ModuleId> modules{first};
    for (ModuleId module = 0; module < indexes_.size(); module++) {
        if (module != first) modules.push_back(module);
    }
    return modules;
}

TypeId DwarfTypes::only_one(ModuleId module, const std::vector<Dwarf_Die>& candidates) {
    std::set<TypeId> ids;
    for (const Dwarf_Die die : candidates) ids.insert(intern(module, die));
    return ids.size() == 1 ? *ids.begin() : no_type;
}

TypeId DwarfTypes::define(ModuleId home, Dwarf_Die declaration) {
    const std::string name = debug_info(home)->name_of(declaration);
    // Looking for it would read every library's DWARF, in vain.
    if (name == "std::string" || name == "std::wstring" || name == "_IO_FILE") return no_type;
    const std::string_view own = own_name(declaration);
    const std::string_view alias = own.empty() ? debug_info(home)->alias_of(declaration) : "";
    if (own.empty() && alias.empty()) return no_type;
    for (const ModuleId module : modules_from(home)) {
        ModuleIndex* index = index_of(module);
        if (index == nullptr) continue;
        std::vector<Dwarf_Die> found =
            own.empty() ? index->records_aliased(alias) : index->records_called(own, name);
        std::erase_if(found, [&](Dwarf_Die die) { return debug_info(module)->is_local_to_its_unit(die); });
        if (!found.empty()) return only_one(module, found);
    }
    return no_type;
}

TypeId DwarfTypes::of_variable(Place place, bool thread_local_variable) {
    const ModuleIndex* index = index_of(place.module);
    const auto variable =
        index != nullptr ? index->variable_at(place.address, thread_local_variable) : std::nullopt;
    return variable ? intern(place.module, type_of(*variable)) : no_type;
}

TypeId DwarfTypes::of_class(ClassId id) {
    const Class& wanted = snapshot_.classes[id];
    if (wanted.is_glibs) return no_type;
    // A class's DWARF is emitted along with its vtable.
    const ModuleId module = wanted.vtable.module;
    const ModuleIndex* index = index_of(module);
    if (index == nullptr) return no_type;
    const SymbolTable& functions = symbolizer_.symbols(module, Symbol::Kind::function);
    ClassFinder& finder =
        class_finders_.try_emplace(module, *debug_info(module), *index, functions).first->second;
    return only_one(module, finder.definitions_of(std::string(mangled_name_of(wanted, symbolizer_))));
}

Allocation DwarfTypes::allocated_at(Place place) {
    if (is_runtime_module(snapshot_.modules[place.module].path)) return {};
    DebugInfo* info = debug_info(place.module);
    const auto calls = info != nullptr ? info->calls_at(place.address) : std::vector<Dwarf_Die>();
    if (calls.empty()) return {.passes_on = only_passes_on(symbolizer_.function_at(place).function)};
    const std::optional<Allocation> made = find_made(*this, place, calls);
    // One copy of equal code then serves several types.
    const Symbol* symbol = symbolizer_.symbols(place.module, Symbol::Kind::function).covering(place.address);
    if (symbol != nullptr && symbol->folded) return {.passes_on = made && made->passes_on};
    return made ? *made : find_receiver(*this, place);
}

std::vector<uint64_t> DwarfTypes::extensions_of(TypeId id) {
    const Origin origin = origin_of(id);
    ModuleIndex* index = origin.die.addr != nullptr ? index_of(origin.module) : nullptr;
    if (index == nullptr) return {};
    std::set<uint64_t> sizes;
    std::set<const void*> seen;
    for (std::vector<Dwarf_Die> pending{origin.die}; !pending.empty();) {
        const Dwarf_Die part = pending.back();
        pending.pop_back();
        for (const Dwarf_Die larger : index->extending(part)) {
            sizes.insert(number_of(larger, DW_AT_byte_size).value_or(0));
            if (!own_name(larger).empty() && seen.insert(larger.addr).second) pending.push_back(larger);
        }
    }
    return {sizes.begin(), sizes.end()};
}

void DwarfTypes::read_named(const std::string& name) {
    for (ModuleId module = 0; module < indexes_.size(); module++) {
        const ModuleIndex* index = index_of(module);
        if (index == nullptr) continue;
        for (const Dwarf_Die die : index->with_instances(identifier_in(name))) {
            if (debug_info(module)->name_of(die) == name) intern(module, die);
        }
    }
}

}  // namespace mi
