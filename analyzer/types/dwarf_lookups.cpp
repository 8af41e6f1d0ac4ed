// How DwarfTypes finds the entry for a name, a variable, a vtable or an allocation. Where more than one
// fits, there is no answer.
#include <set>

#include "symbols/source_names.h"
#include "types/dwarf_types.h"
#include "types/receivers.h"

namespace mi {
namespace {

// "ns::Outer<int>::Inner<char>" gives "Inner".
std::string identifier_in(const std::string& name) {
    const std::string plain = without_template_arguments(name);
    const size_t colon = plain.rfind(':');
    return colon == std::string::npos ? plain : plain.substr(colon + 1);
}

std::vector<Dwarf_Die> records_called(const ModuleIndex& index, const std::string& identifier) {
    std::vector<Dwarf_Die> records;
    for (const auto definitions : {index.named(identifier), index.starting_with(identifier + "<")}) {
        for (const ModuleIndex::Definition& definition : definitions) records.push_back(definition.die);
    }
    return records;
}

// A member function's linkage name starts with its class's, whichever way the compiler spells the class.
bool is_member_of(std::string_view symbol, std::string_view mangled) {
    if (mangled.starts_with('N') && mangled.ends_with('E')) mangled = mangled.substr(1, mangled.size() - 2);
    symbol.remove_prefix(std::min(symbol.find_first_not_of("_ZNKVRO"), symbol.size()));
    return symbol.starts_with(mangled) && !symbol.substr(mangled.size()).starts_with('I');
}

bool declares_member_of(Dwarf_Die record, std::string_view mangled) {
    Dwarf_Die member;
    for (int status = dwarf_child(&record, &member); status == 0;
         status = dwarf_siblingof(&member, &member)) {
        const char* symbol =
            tag_of(member) == DW_TAG_subprogram ? inherited_text(member, DW_AT_linkage_name) : nullptr;
        if (symbol != nullptr) return is_member_of(symbol, mangled);
    }
    return false;
}

// Clang declares constructors and destructors without linkage names, but their code leads to the class.
std::vector<Dwarf_Die> classes_with_code(DebugInfo& info, const SymbolTable& functions,
                                         std::string_view mangled, const std::string& identifier) {
    std::vector<Dwarf_Die> found;
    for (const Symbol& symbol : functions.all()) {
        if (!symbol.name.starts_with("_ZN") || symbol.folded || !is_member_of(symbol.name, mangled)) continue;
        const std::vector<Dwarf_Die> calls = info.calls_at(symbol.start);
        const auto scope = calls.empty() ? std::nullopt : info.scope_of(calls[0]);
        if (scope && is_record(tag_of(*scope)) && without_template_arguments(own_name(*scope)) == identifier)
            found.push_back(*scope);
    }
    return found;
}

std::optional<Dwarf_Die> first_argument_of(Dwarf_Die function) {
    std::optional<Dwarf_Die> argument;
    for (const Dwarf_Die die :
         {linked(function, DW_AT_abstract_origin).value_or(function), declaration_of(function)}) {
        for_children(die, [&](Dwarf_Die child) {
            if (!argument && tag_of(child) == DW_TAG_template_type_parameter) argument = type_of(child);
        });
    }
    return argument;
}

// Functions whose only allocation is of a type that their signature shows.
struct Maker {
    std::string_view function;
    Allocation::Kind kind;
    bool returns_pointer;  // to the type, which otherwise is the first template argument
};
constexpr Maker makers[] = {
    {"std::make_unique", Allocation::Kind::object, false},
    {"std::make_unique_for_overwrite", Allocation::Kind::object, false},
    {"std::_Function_base::_Base_manager::_M_create", Allocation::Kind::functor, false},
    {"std::__new_allocator::allocate", Allocation::Kind::storage, true},
    {"__gnu_cxx::new_allocator::allocate", Allocation::Kind::storage, true},
};

}  // namespace

ModuleIndex* DwarfTypes::index_of(ModuleId module) {
    if (!indexes_[module]) {
        if (DebugInfo* info = debug_info(module)) indexes_[module] = std::make_unique<ModuleIndex>(*info);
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
    for (const ModuleId module : modules_from(home)) {
        const ModuleIndex* index = index_of(module);
        if (index == nullptr) continue;
        std::vector<Dwarf_Die> found;
        for (const ModuleIndex::Definition& definition : index->named(own_name(declaration))) {
            DebugInfo& info = *debug_info(module);
            if (is_record(tag_of(definition.die)) && info.name_of(definition.die) == name &&
                !info.is_local_to_its_unit(definition.die)) {
                found.push_back(definition.die);
            }
        }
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
    // A class's DWARF is emitted along with its vtable.
    const ModuleId module = wanted.vtable.module;
    const ModuleIndex* index = index_of(module);
    if (index == nullptr) return no_type;
    const std::string name = type_name(wanted.mangled_name);
    std::vector<Dwarf_Die> all = records_called(*index, identifier_in(name)), found;
    std::erase_if(all, [](Dwarf_Die die) { return !is_record(tag_of(die)); });
    std::ranges::copy_if(all, std::back_inserter(found),
                         [&](Dwarf_Die die) { return declares_member_of(die, wanted.mangled_name); });
    if (found.empty() && !all.empty()) {
        found = classes_with_code(*debug_info(module), symbolizer_.symbols(module, Symbol::Kind::function),
                                  wanted.mangled_name, identifier_in(name));
    }
    if (found.empty()) {
        std::ranges::copy_if(all, std::back_inserter(found),
                             [&](Dwarf_Die die) { return debug_info(module)->name_of(die) == name; });
    }
    return only_one(module, found);
}

Allocation DwarfTypes::allocated_at(Place place) {
    DebugInfo* info = debug_info(place.module);
    const std::vector<Dwarf_Die> calls =
        info != nullptr ? info->calls_at(place.address) : std::vector<Dwarf_Die>();
    if (calls.empty()) return {};
    const std::string function = without_template_arguments(info->name_of(calls.back()));
    const auto* maker = std::ranges::find(makers, function, &Maker::function);
    // One copy of equal code then serves several types.
    const Symbol* symbol = symbolizer_.symbols(place.module, Symbol::Kind::function).covering(place.address);
    if (symbol != nullptr && symbol->folded) return {};
    if (maker == std::end(makers)) return find_receiver(*this, place);

    std::optional<Dwarf_Die> type =
        maker->returns_pointer ? type_of(calls.back()) : first_argument_of(calls.back());
    const bool is_reference =
        type && (tag_of(*type) == DW_TAG_reference_type || tag_of(*type) == DW_TAG_rvalue_reference_type);
    if (type && (maker->returns_pointer || is_reference)) type = type_of(*type);
    return {maker->kind, intern(place.module, type)};
}

std::vector<uint64_t> DwarfTypes::extensions_of(TypeId id) {
    const Origin origin = id < origins_.size() ? origins_[id] : Origin();
    ModuleIndex* index = origin.die.addr != nullptr ? index_of(origin.module) : nullptr;
    if (index == nullptr) return {};
    std::set<uint64_t> sizes;
    std::set<std::string_view> seen{own_name(origin.die)};
    for (std::vector<std::string_view> pending(seen.begin(), seen.end()); !pending.empty();) {
        const std::string_view name = pending.back();
        pending.pop_back();
        for (const Dwarf_Die larger : index->extending(name)) {
            sizes.insert(number_of(larger, DW_AT_byte_size).value_or(0));
            if (!own_name(larger).empty() && seen.insert(own_name(larger)).second)
                pending.push_back(own_name(larger));
        }
    }
    return {sizes.begin(), sizes.end()};
}

void DwarfTypes::read_named(const std::string& name) {
    for (ModuleId module = 0; module < indexes_.size(); module++) {
        const ModuleIndex* index = index_of(module);
        if (index == nullptr) continue;
        for (const Dwarf_Die die : records_called(*index, identifier_in(name))) {
            if (debug_info(module)->name_of(die) == name) intern(module, die);
        }
    }
}

}  // namespace mi
