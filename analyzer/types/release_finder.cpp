#include "types/release_finder.h"

#include "symbols/source_names.h"

namespace mi {
namespace {

using Source = Releases::Source;

bool is_destructor(std::string_view name) { return name.starts_with('~'); }
bool is_drop(std::string_view name) { return name.starts_with("drop_in_place<"); }
bool is_ordinary(std::string_view name) { return !is_destructor(name); }

std::optional<Dwarf_Die> destructor_in(Dwarf_Die record) {
    std::optional<Dwarf_Die> found;
    for_children(record, [&](Dwarf_Die member) {
        if (tag_of(member) == DW_TAG_subprogram && is_destructor(own_name(member))) found = member;
    });
    return found;
}

bool is_written_by_user(Dwarf_Die destructor) {
    return number_of(destructor, DW_AT_defaulted).value_or(DW_DEFAULTED_no) == DW_DEFAULTED_no &&
           dwarf_hasattr(&destructor, DW_AT_artificial) == 0 &&
           dwarf_hasattr(&destructor, DW_AT_deleted) == 0;
}

// `budget` bounds the number of parts that are looked at.
bool has_trivial_destructor(std::optional<Dwarf_Die> type, int& budget) {
    if (--budget < 0) return false;
    if (type && tag_of(*type) == DW_TAG_array_type) return has_trivial_destructor(type_of(*type), budget);
    if (!type || !is_record(tag_of(*type))) return true;
    bool is_trivial = dwarf_hasattr(&*type, DW_AT_declaration) == 0;
    for_children(*type, [&](Dwarf_Die part) {
        const int tag = tag_of(part);
        if (tag == DW_TAG_subprogram && is_destructor(own_name(part))) {
            is_trivial =
                is_trivial && !is_written_by_user(part) && number_of(part, DW_AT_virtuality).value_or(0) == 0;
        } else if (tag == DW_TAG_inheritance ||
                   (tag == DW_TAG_member && dwarf_hasattr(&part, DW_AT_declaration) == 0)) {
            is_trivial = is_trivial && has_trivial_destructor(type_of(part), budget);
        }
    });
    return is_trivial;
}

Releases releases_in(const Summary& summary, std::string function) {
    Releases releases{Source::code, std::move(function), {}};
    std::vector<NodeId> order{summary.arguments[0]};
    std::map<NodeId, uint32_t> numbers{{order[0], 0}};
    for (size_t next = 0; next < order.size(); next++) {
        const PathNode& node = summary.nodes[order[next]];
        Releases::Value& value = releases.values.emplace_back();
        for (const Link link : node.loads) {
            const auto [number, is_new] = numbers.try_emplace(link.node, order.size());
            if (is_new) order.push_back(link.node);
            value.loads.push_back({link.offset, link.stride, number->second});
        }
        for (const Use& use : node.uses) {
            if (use.kind == Use::Kind::virtual_call)
                value.virtual_calls.push_back({use.pointer.offset, use.detail});
        }
        // Whoever gets the dying object itself can only end it by this same code.
        const bool is_stored = node.has(Use::Kind::stored);
        value.is_freed = node.has(Use::Kind::freed);
        value.reaches_callback = node.has(Use::Kind::callback) || (is_stored && next == 0);
        value.is_lost = node.has(Use::Kind::lost) || (is_stored && next != 0);
    }
    return releases;
}

}  // namespace

Releases ReleaseFinder::of_type(TypeId id) {
    const Origin type = types_.origin_of(id);
    if (type.die.addr == nullptr || !is_record(tag_of(type.die)) || types_[id].kind == Type::Kind::unknown)
        return {};
    switch (language_of(type)) {
        case Language::cxx:
            return of_class(type);
        case Language::rust:
            return read(functions_taking(type, type.module, is_drop));
        case Language::c:
            break;
    }
    Releases releases = of_free_functions(type);
    // In C, what looks like a vtable is a table of callbacks.
    for (Releases::Value& value : releases.values)
        value.reaches_callback = !std::exchange(value.virtual_calls, {}).empty() || value.reaches_callback;
    return releases;
}

Releases ReleaseFinder::of_method(ClassId id, uint64_t offset, uint32_t slot) {
    const std::vector<Class>& classes = types_.snapshot().classes;
    if (id == 0 || id >= classes.size() || !types_.snapshot().names.empty()) return {};
    const std::optional<Place> entry = reader_.program().vtable_slot(classes[id].vtable, offset, slot);
    const Callee callee = entry ? reader_.flow().callee_in(*entry) : Callee();
    if (callee.behaviour == Behaviour::missing || callee.behaviour == Behaviour::opaque) return {};
    return releases_in(reader_.read({{callee, 0}}), source_name(reader_.program().symbol_at(callee.place)));
}

ReleaseFinder::Language ReleaseFinder::language_of(const Origin& type) {
    const auto stated_in = [](Dwarf_Die unit) -> std::optional<Language> {
        const int language = dwarf_srclang(&unit);
        if (language < 0) return std::nullopt;
        if (language == DW_LANG_Rust) return Language::rust;
        const bool is_cxx = language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
                            language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14;
        return is_cxx ? Language::cxx : Language::c;
    };
    Dwarf_Die die = type.die, unit{};
    if (const auto language =
            dwarf_diecu(&die, &unit, nullptr, nullptr) != nullptr ? stated_in(unit) : std::nullopt)
        return *language;
    // The units that dwz makes of shared entries state none.
    const auto [usual, is_new] = usual_languages_.try_emplace(type.module);
    if (is_new) {
        std::array<size_t, 3> counts{};
        for (const Dwarf_Die other : types_.debug_info(type.module)->all_units()) {
            if (const auto language = stated_in(other)) counts[static_cast<size_t>(*language)]++;
        }
        usual->second = static_cast<Language>(std::ranges::max_element(counts) - counts.begin());
    }
    return destructor_in(type.die) ? Language::cxx : usual->second;
}

Releases ReleaseFinder::of_class(const Origin& type) {
    if (int budget = 1000; has_trivial_destructor(type.die, budget)) {
        Releases releases = of_free_functions(type);
        if (releases.source == Source::unknown) releases.source = Source::implicit;
        return releases;
    }
    const std::optional<Dwarf_Die> declared = destructor_in(type.die);
    const char* symbol = declared ? inherited_text(*declared, DW_AT_linkage_name) : nullptr;
    if (symbol != nullptr) {
        if (const auto function = destructor_by_symbol(type.module, symbol)) return read({*function});
    }
    std::vector<Function> variants = functions_taking(type, type.module, is_destructor);
    const auto rank = [&](const Function& function) {
        const std::string_view name = reader_.program().symbol_at(function.entry);
        return name.ends_with("D1Ev") ? 0 : name.ends_with("D0Ev") ? 2 : 1;
    };
    if (!variants.empty()) return read({std::ranges::min(variants, {}, rank)});
    return {declared && is_written_by_user(*declared) ? Source::unknown : Source::implicit, "", {}};
}

// GCC declares a destructor as D4. Its code is D1 for a whole object, D2 for a base, and D0 if it also
// deletes.
std::optional<ReleaseFinder::Function> ReleaseFinder::destructor_by_symbol(ModuleId home,
                                                                           std::string_view declared_symbol) {
    if (!declared_symbol.ends_with("Ev") || declared_symbol.size() < 4) return std::nullopt;
    std::string symbol(declared_symbol);
    for (const ModuleId module : reader_.program().modules_beside(home)) {
        const auto [entry, is_new] = destructors_.try_emplace(module);
        if (is_new) {
            for (const Symbol& function : types_.symbolizer().symbols(module, Symbol::Kind::function).all()) {
                const std::string_view name = function.name;
                if (name.ends_with("D0Ev") || name.ends_with("D1Ev") || name.ends_with("D2Ev"))
                    entry->second.emplace(name, function.start);
            }
        }
        for (const char variant : {'1', '2', '0'}) {
            symbol[symbol.size() - 3] = variant;
            if (const auto found = entry->second.find(symbol); found != entry->second.end())
                return Function{{module, found->second}};
        }
    }
    return std::nullopt;
}

std::vector<ReleaseFinder::Function> ReleaseFinder::functions_taking(const Origin& type, ModuleId module,
                                                                     bool (*accepts)(std::string_view)) {
    const ModuleIndex* definitions = types_.index_of(module);
    if (definitions == nullptr) return {};
    FunctionIndex& index =
        function_indexes_.try_emplace(module, *types_.debug_info(module), *definitions).first->second;
    std::vector<Function> functions;
    for (const FunctionIndex::Taker& taker :
         index.taking(type.die, *types_.debug_info(type.module), accepts)) {
        const Place entry{module, taker.entry};
        if (const auto argument = argument_of(taker, reader_.program().symbol_at(entry)))
            functions.push_back({entry, *argument});
    }
    return functions;
}

Releases ReleaseFinder::of_free_functions(const Origin& type) {
    std::vector<Function> freeing;
    for (const Function& function : functions_taking(type, type.module, is_ordinary)) {
        const Releases releases = read({function});
        if (!releases.values.empty() && releases.values[0].is_freed) freeing.push_back(function);
    }
    return read(freeing);
}

Releases ReleaseFinder::read(const std::vector<Function>& functions) {
    std::vector<std::pair<Callee, int>> callees;
    for (const auto& [entry, argument] : functions) {
        const Callee callee = reader_.flow().callee_at(entry);
        if (callee.behaviour != Behaviour::missing) callees.emplace_back(callee, argument);
    }
    if (callees.empty()) return {};
    return releases_in(reader_.read(callees), source_name(reader_.program().symbol_at(functions[0].entry)));
}

}  // namespace mi
