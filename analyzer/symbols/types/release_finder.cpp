#include "symbols/types/release_finder.h"

#include <bit>

#include "arch/code/sized_frees.h"
#include "symbols/elf/source_names.h"
#include "symbols/types/free_functions.h"

namespace mi {

using namespace code;

namespace {

using Source = Releases::Source;

constexpr uint64_t largest_with_partial_evidence = 8192;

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

// What a destructor's symbol starts with: "_ZN4Shop" for Shop. Clang gives only other members a symbol.
std::optional<std::string> symbol_stem_of(Dwarf_Die record) {
    std::optional<std::string> stem;
    for_children(record, [&](Dwarf_Die member) {
        const char* text = tag_of(member) == DW_TAG_subprogram && !stem
                               ? inherited_text(member, DW_AT_linkage_name)
                               : nullptr;
        const std::string_view symbol = text != nullptr ? text : "", name = own_name(member);
        if (!symbol.starts_with("_ZN")) return;
        const std::string mangled = std::to_string(name.size()) + std::string(name) + "E";
        const size_t start = symbol.find_first_not_of("KVRO", 3),
                     end = is_destructor(name) ? (symbol.ends_with("D4Ev") ? symbol.size() - 4 : 0)
                                               : symbol.find(mangled);
        const bool is_ambiguous = !is_destructor(name) && end != symbol.rfind(mangled);
        if (start < end && end != std::string_view::npos && !is_ambiguous)
            stem = "_ZN" + std::string(symbol.substr(start, end - start));
    });
    return stem;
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
        value.condition.is_guarded = node.is_freed();
        for (const Use& use : node.uses) {
            if (use.kind == Use::Kind::virtual_call)
                value.virtual_calls.push_back({use.pointer.offset, use.detail, use.condition});
            if (use.kind != Use::Kind::freed) continue;
            value.is_freed_from_before |= use.pointer.offset < 0 || !use.pointer.is_exact();
            value.condition.is_guarded &= use.condition.is_guarded;
            value.condition.is_counted |= use.condition.is_counted;
        }
        // Whoever gets the dying object itself can only end it by this same code.
        const bool is_stored = node.has(Use::Kind::stored);
        value.is_freed = node.is_freed();
        value.reaches_callback = node.has(Use::Kind::callback) || (is_stored && next == 0);
        value.is_lost = node.has(Use::Kind::lost) || (is_stored && next != 0);
    }
    return releases;
}

// What the code frees in an object of this size stands. That it leaves a word alone proves nothing, so each
// is also lost.
Releases as_partial_evidence(Releases releases, uint64_t size) {
    std::vector<Releases::Load>& loads = releases.values[0].loads;
    std::erase_if(loads,
                  [&](const Releases::Load& load) { return static_cast<uint64_t>(load.offset) >= size; });
    if (loads.empty()) return {};
    for (int64_t offset = 0; offset + 8 <= static_cast<int64_t>(size); offset += 8)
        loads.push_back({offset, 0, static_cast<uint32_t>(releases.values.size())});
    releases.values.emplace_back().is_lost = true;
    return releases;
}

// What the code frees stands, and other code may go on with the object. So its members still speak for
// themselves.
Releases as_first_stage(Releases releases) {
    if (releases.source == Source::code) releases.values[0].is_lost = true;
    return releases;
}

}  // namespace

// A known answer is charged the steps that it once took, so that the budget runs out at the same question as
// without the cache.
template <class Answer, class Find>
Answer ReleaseFinder::answer(CodeAnswers::Map<Answer>& answers, std::optional<CodeQuestion> question,
                             Find find) {
    Budget& budget = flow_.budget();
    const bool is_late = budget.is_late();
    if (const auto known = question ? answers.find(*question) : answers.end();
        known != answers.end() && (is_late || !known->second.is_late)) {
        budget.spend(known->second.steps);
        return known->second.answer;
    }
    const uint64_t spent_before = budget.spent();
    budget.start_question();
    CodeAnswer<Answer> found{find(), 0, is_late};
    if (!question) return found.answer;
    found.steps = budget.spent() - spent_before;
    known_.steps += found.steps;
    return (answers[*question] = std::move(found)).answer;
}

Releases ReleaseFinder::of_type(TypeId id) {
    const Origin type = types_.origin_of(id);
    if (type.die.addr == nullptr || !is_record(tag_of(type.die)) || types_[id].kind == Type::Kind::unknown)
        return {};
    if (!program_.has_file(type.module)) return {};
    std::optional<CodeQuestion> question;
    if (const auto entry = types_.debug_info(type.module)->units().id_of(type.die))
        question = {type.module, std::bit_cast<uint64_t>(*entry)};
    return answer(known_.of_types, question, [&] { return of_record(type); });
}

Releases ReleaseFinder::of_record(const Origin& type) {
    switch (language_of(type)) {
        case Language::cxx:
            return of_class(type);
        case Language::rust: {
            Releases releases = of_destructor(type);
            if (releases.source != Source::code) releases = of_inlined_destructor(type);
            return releases.source == Source::code ? releases : of_drop_method(type);
        }
        case Language::c:
            break;
    }
    Releases releases = of_free_functions(type);
    if (releases.source == Source::unknown) releases = of_emptying_functions(type);
    if (releases.source == Source::unknown) releases = of_first_member(type);
    // In C, what looks like a vtable is a table of callbacks.
    for (Releases::Value& value : releases.values)
        value.reaches_callback = !std::exchange(value.virtual_calls, {}).empty() || value.reaches_callback;
    return releases;
}

Releases ReleaseFinder::of_method(ClassId id, uint64_t offset, uint32_t slot) {
    const std::vector<Class>& classes = types_.snapshot().classes;
    if (id == 0 || id >= classes.size() || !types_.snapshot().names.empty()) return {};
    const Place vtable = classes[id].vtable;
    return answer(known_.of_methods, {{vtable.module, vtable.address, offset << 32 | slot}}, [&] {
        const std::optional<Place> entry = program_.vtable_slot(vtable, offset, slot % this_comes_second);
        return entry ? of_function(flow_.callee_in(*entry), slot >= this_comes_second ? 1 : 0) : Releases();
    });
}

uint64_t ReleaseFinder::size_of_class(ClassId id) {
    const Snapshot& snapshot = types_.snapshot();
    if (id == 0 || id >= snapshot.classes.size() || !snapshot.names.empty()) return 0;
    const Place vtable = snapshot.classes[id].vtable;
    return answer(known_.class_sizes, {{vtable.module, vtable.address}},
                  [&] { return size_freed_by_destructor(vtable); });
}

// The deleting destructor is the virtual function that frees `this`.
uint64_t ReleaseFinder::size_freed_by_destructor(Place vtable) {
    constexpr uint32_t most_slots = 32;
    for (uint32_t slot = 0; slot < most_slots; slot++) {
        const std::optional<Place> entry = program_.vtable_slot(vtable, 0, slot);
        const Callee function = entry ? flow_.callee_in(*entry) : Callee{};
        if (function.behaviour == Behaviour::missing) break;
        const uint64_t size =
            function.behaviour == Behaviour::has_code ? largest_sized_free(flow_, function.place) : 0;
        if (size == 0) continue;
        const Summary summary = quick_reader_.read({{function, 0}});
        if (summary.nodes[summary.arguments[0]].is_freed()) return size;
    }
    return 0;
}

Releases ReleaseFinder::of_function(const Callee& function, int argument) {
    if (function.behaviour == Behaviour::missing || function.behaviour == Behaviour::opaque) return {};
    return releases_in(reader_.read({{function, argument}}), source_name(program_.symbol_at(function.place)));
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
        for (const Dwarf_Die other : types_.debug_info(type.module)->units().all()) {
            if (const auto language = stated_in(other)) counts[static_cast<size_t>(*language)]++;
        }
        usual->second = static_cast<Language>(std::ranges::max_element(counts) - counts.begin());
    }
    return destructor_in(type.die) ? Language::cxx : usual->second;
}

Releases ReleaseFinder::of_class(const Origin& type) {
    if (int budget = 1000; has_trivial_destructor(type.die, budget)) {
        Releases releases = of_free_functions(type);
        if (releases.source == Source::unknown && !types_.debug_info(type.module)->scope_of(type.die))
            releases = of_emptying_functions(type);
        if (releases.source == Source::unknown) releases.source = Source::implicit;
        return releases;
    }
    const std::optional<std::string> stem = symbol_stem_of(type.die);
    const std::optional<Place> entry = stem ? destructor_by_symbol(type.module, *stem) : std::nullopt;
    Releases releases = entry ? of_function(flow_.callee_at(*entry)) : of_destructor(type);
    if (releases.source == Source::code) return releases;
    const std::optional<Dwarf_Die> declared = destructor_in(type.die);
    return declared && is_written_by_user(*declared) ? of_inlined_destructor(type)
                                                     : Releases{Source::implicit, "", {}};
}

// A destructor's code is D1 for a whole object, D2 for a base, and D0 if it also deletes.
std::optional<Place> ReleaseFinder::destructor_by_symbol(ModuleId home, const std::string& stem) {
    for (const ModuleId module : program_.modules_beside(home)) {
        const auto [entry, is_new] = destructors_.try_emplace(module);
        if (is_new) {
            for (const Symbol& function : types_.symbolizer().symbols(module, Symbol::Kind::function).all()) {
                const std::string_view name = function.name;
                // A local one may be of another class of the same name, or have had its parameters changed.
                if (function.global &&
                    (name.ends_with("D0Ev") || name.ends_with("D1Ev") || name.ends_with("D2Ev")))
                    entry->second.emplace(name, function.start);
            }
        }
        for (const char* variant : {"D1Ev", "D2Ev", "D0Ev"}) {
            if (const auto found = entry->second.find(stem + variant); found != entry->second.end())
                return Place{module, found->second};
        }
    }
    return std::nullopt;
}

FunctionIndex& ReleaseFinder::functions_of(ModuleId module) {
    return function_indexes_
        .try_emplace(module, module, *types_.debug_info(module), *types_.index_of(module), program_)
        .first->second;
}

Releases ReleaseFinder::of_destructor(const Origin& type) {
    DebugInfo& info = *types_.debug_info(type.module);
    std::vector<Taker> variants = functions_of(type.module).taking({type.die, info, is_destructor});
    const auto symbol_of = [&](const Taker& variant) { return program_.symbol_at(variant.entry); };
    std::erase_if(variants, [&](const Taker& variant) {
        return symbol_of(variant).find(".part.") != std::string_view::npos;
    });
    if (variants.empty()) return {};
    const Taker best = std::ranges::min(variants, {}, [&](const Taker& variant) {
        return symbol_of(variant).ends_with("D1Ev") ? 0 : symbol_of(variant).ends_with("D0Ev") ? 2 : 1;
    });
    return releases_in(read_takers({best}, reader_), info.name_of(best.function));
}

// A copy proves what it frees. It may lack what the compiler knew to be null there.
Releases ReleaseFinder::of_inlined_destructor(const Origin& type) {
    const uint64_t size = number_of(type.die, DW_AT_byte_size).value_or(0);
    if (size > largest_with_partial_evidence) return {};
    DebugInfo& info = *types_.debug_info(type.module);
    const std::optional<Dwarf_Die> declared = destructor_in(type.die);
    Releases releases = releases_in(
        reader_.read(functions_of(type.module).inlined_destructors({type.die, info, is_destructor})),
        declared ? info.name_of(*declared) : "drop_in_place<" + info.name_of(type.die) + ">");
    return as_partial_evidence(std::move(releases), size);
}

Releases ReleaseFinder::of_functions(const Origin& type, Pick pick) {
    DebugInfo& info = *types_.debug_info(type.module);
    const FunctionIndex::Wanted wanted{type.die, info, is_ordinary};
    const auto read = [&](const std::vector<Taker>& takers, ModuleId described_in) {
        const std::vector<Taker> functions = pick(takers, reader_);
        if (functions.empty()) return Releases();
        return releases_in(read_takers(functions, reader_),
                           types_.debug_info(described_in)->name_of(functions[0].function));
    };
    Releases releases = read(functions_of(type.module).taking(wanted), type.module);
    // A C library's structure is described in its users too, but freed in the library.
    if (releases.source == Source::code || info.scope_of(type.die)) return releases;
    for (const ModuleId module : program_.modules_beside(type.module)) {
        const ModuleIndex* index = module != type.module ? types_.index_of(module) : nullptr;
        if (index == nullptr || index->named(own_name(type.die)).empty()) continue;
        releases = read(functions_of(module).taking(wanted), module);
        if (releases.source == Source::code) return releases;
    }
    return read(functions_of(type.module).imported_taking(wanted), type.module);
}

Releases ReleaseFinder::of_free_functions(const Origin& type) {
    return of_functions(type, free_functions_among);
}

// Such a function may keep some fields for the next use.
Releases ReleaseFinder::of_emptying_functions(const Origin& type) {
    return as_first_stage(of_functions(type, emptying_functions_among));
}

// The fields are dropped after it.
Releases ReleaseFinder::of_drop_method(const Origin& type) {
    DebugInfo& info = *types_.debug_info(type.module);
    const std::vector<Taker> methods =
        functions_of(type.module).taking({type.die, info, [](std::string_view name) {
                                              return name == "drop" || name.starts_with("drop<");
                                          }});
    if (methods.empty()) return {};
    return as_first_stage(releases_in(read_takers(methods, reader_), info.name_of(type.die) + "::drop"));
}

// A function for the common head of several structures may switch on a tag, and free the fields of each.
Releases ReleaseFinder::of_first_member(const Origin& type) {
    const uint64_t size = number_of(type.die, DW_AT_byte_size).value_or(0);
    Origin head = type;
    for (int depth = 0; depth < longest_chain && size <= largest_with_partial_evidence; depth++) {
        const std::optional<Dwarf_Die> member = member_at(head.die, 0);
        const std::optional<Dwarf_Die> inner = member ? type_of(*member) : std::nullopt;
        if (!inner || tag_of(*inner) != DW_TAG_structure_type) break;
        head.die = *inner;
        Releases releases = of_free_functions(head);
        if (releases.source == Source::code) return as_partial_evidence(std::move(releases), size);
    }
    return {};
}

bool ReleaseFinder::declares_free_hook(Place variable, uint64_t offset) {
    const ModuleIndex* index = types_.index_of(variable.module);
    const auto die = index != nullptr ? index->variable_at(variable.address, false) : std::nullopt;
    return die && is_hook_for_free(*die, offset);
}

}  // namespace mi
