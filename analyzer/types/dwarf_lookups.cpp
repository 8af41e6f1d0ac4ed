// How DwarfTypes finds the entry for a name, a variable, a vtable or an allocation. Where more than one
// fits, there is no answer.
#include <set>

#include "symbols/source_names.h"
#include "symbols/vtable_names.h"
#include "types/dwarf_types.h"
#include "types/receivers.h"

namespace mi {
namespace {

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
    enum class Shown : uint8_t { as_argument, as_argument_of_class, by_returned_pointer };
    std::string_view function;
    Allocation::Kind kind;
    Shown type;
};
using Shown = Maker::Shown;
constexpr Maker makers[] = {
    {"std::make_unique", Allocation::Kind::object, Shown::as_argument},
    {"std::make_unique_for_overwrite", Allocation::Kind::object, Shown::as_argument},
    {"std::_Function_base::_Base_manager::_M_create", Allocation::Kind::functor, Shown::as_argument},
    {"std::any::_Manager_external::_S_create", Allocation::Kind::functor, Shown::as_argument_of_class},
    {"std::any::_Manager_external::_S_manage", Allocation::Kind::functor, Shown::as_argument_of_class},
    {"std::__any_imp::_LargeHandler::__create", Allocation::Kind::functor, Shown::as_argument_of_class},
    {"std::__new_allocator::allocate", Allocation::Kind::storage, Shown::by_returned_pointer},
    {"__gnu_cxx::new_allocator::allocate", Allocation::Kind::storage, Shown::by_returned_pointer},
    {"std::allocator::allocate", Allocation::Kind::storage, Shown::by_returned_pointer},
};

const Maker* maker_named(DebugInfo& info, Dwarf_Die function) {
    const auto* maker =
        std::ranges::find(makers, without_template_arguments(info.name_of(function)), &Maker::function);
    return maker != std::end(makers) ? maker : nullptr;
}

// Of the inlined `calls`, it drops those inside the maker.
const Maker* find_maker(DebugInfo& info, std::vector<Dwarf_Die>& calls) {
    // libc++'s allocator calls operator new through these.
    while (calls.size() > 1 && own_name(calls.back()).starts_with("__libcpp_")) calls.pop_back();
    const Maker* inner = maker_named(info, calls.back());
    if (inner == nullptr || inner->kind != Allocation::Kind::storage) return inner;
    // Its std::any takes storage from the allocator, and knows more about it.
    const auto user = std::find_if(calls.rbegin(), calls.rend(),
                                   [](Dwarf_Die call) { return own_name(call) != "allocate"; });
    const Maker* outer =
        user != calls.rend() && own_name(*user).starts_with("__create") ? maker_named(info, *user) : nullptr;
    if (outer == nullptr) return inner;
    calls.erase(user.base(), calls.end());
    return outer;
}

std::optional<Dwarf_Die> type_made_by(DebugInfo& info, Dwarf_Die function, Shown shown) {
    const auto holder = shown == Shown::as_argument_of_class ? info.scope_of(function) : function;
    const auto type = shown == Shown::by_returned_pointer ? type_of(function)
                      : holder                            ? first_argument_of(*holder)
                                                          : std::nullopt;
    const bool is_reference =
        type && (tag_of(*type) == DW_TAG_reference_type || tag_of(*type) == DW_TAG_rvalue_reference_type);
    return type && (shown == Shown::by_returned_pointer || is_reference) ? type_of(*type) : type;
}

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
    const SymbolTable& functions = symbolizer_.symbols(module, Symbol::Kind::function);
    ClassFinder& finder =
        class_finders_.try_emplace(module, *debug_info(module), *index, functions).first->second;
    return only_one(module, finder.definitions_of(std::string(mangled_name_of(wanted, symbolizer_))));
}

Allocation DwarfTypes::allocated_at(Place place) {
    DebugInfo* info = debug_info(place.module);
    std::vector<Dwarf_Die> calls = info != nullptr ? info->calls_at(place.address) : std::vector<Dwarf_Die>();
    if (calls.empty()) return {};
    const Maker* maker = find_maker(*info, calls);
    // One copy of equal code then serves several types.
    const Symbol* symbol = symbolizer_.symbols(place.module, Symbol::Kind::function).covering(place.address);
    if (symbol != nullptr && symbol->folded) return {};
    if (maker == nullptr) return find_receiver(*this, place);
    return {maker->kind, intern(place.module, type_made_by(*info, calls.back(), maker->type))};
}

std::vector<uint64_t> DwarfTypes::extensions_of(TypeId id) {
    const Origin origin = origin_of(id);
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
        for (const Dwarf_Die die : index->with_instances(identifier_in(name))) {
            if (debug_info(module)->name_of(die) == name) intern(module, die);
        }
    }
}

}  // namespace mi
