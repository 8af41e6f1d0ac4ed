// A member function's linkage name starts with its class's, whichever way the compiler spells the class. So
// members are tried first, and the spelled-out name last.
#include "symbols/types/class_finder.h"

#include "symbols/elf/source_names.h"

namespace mi {
namespace {

// "_ZNK4Shop4findEi" gives "4Shop4findEi".
std::string_view from_its_class(std::string_view symbol) {
    return symbol.substr(std::min(symbol.find_first_not_of("_ZNKVRO"), symbol.size()));
}

// The keys of `members` come from from_its_class().
template <class Value>
std::vector<Value> members_of_class(const std::multimap<std::string_view, Value>& members,
                                    std::string_view mangled) {
    if (mangled.starts_with('N') && mangled.ends_with('E')) mangled = mangled.substr(1, mangled.size() - 2);
    std::vector<Value> found;
    for (auto at = members.lower_bound(mangled); at != members.end() && at->first.starts_with(mangled);
         ++at) {
        const bool is_of_template = at->first.substr(mangled.size()).starts_with('I');
        if (!is_of_template) found.push_back(at->second);
    }
    return found;
}

// Null if none has a linkage name.
const char* first_member_function(Dwarf_Die record) {
    const char* symbol = nullptr;
    Dwarf_Die member;
    for (int status = dwarf_child(&record, &member); status == 0 && symbol == nullptr;
         status = dwarf_siblingof(&member, &member)) {
        if (tag_of(member) == DW_TAG_subprogram) symbol = inherited_text(member, DW_AT_linkage_name);
    }
    return symbol;
}

}  // namespace

std::vector<Dwarf_Die> ClassFinder::definitions_of(std::string_view mangled) {
    const std::string name = type_name(mangled), identifier = identifier_in(name);
    Family& family = family_of(identifier);
    if (family.all.empty()) return {};
    std::vector<Dwarf_Die> found = members_of_class(family.by_member, mangled);
    if (found.empty()) found = with_code(mangled, identifier);
    return found.empty() ? with_name(family, name) : found;
}

ClassFinder::Family& ClassFinder::family_of(const std::string& identifier) {
    const auto [entry, is_new] = families_.try_emplace(identifier);
    Family& family = entry->second;
    if (!is_new) return family;
    for (const Dwarf_Die die : index_.with_instances(identifier)) {
        if (!is_record(tag_of(die))) continue;
        family.all.push_back(die);
        if (const char* symbol = first_member_function(die))
            family.by_member.emplace(from_its_class(symbol), die);
    }
    return family;
}

// Clang declares constructors and destructors without linkage names, but their code leads to the class.
std::vector<Dwarf_Die> ClassFinder::with_code(std::string_view mangled, const std::string& identifier) {
    if (!member_code_) {
        member_code_.emplace();
        for (const Symbol& symbol : functions_.all()) {
            if (symbol.name.starts_with("_ZN") && !symbol.folded)
                member_code_->emplace(from_its_class(symbol.name), symbol.start);
        }
    }
    std::vector<Dwarf_Die> found;
    for (const uint64_t address : members_of_class(*member_code_, mangled)) {
        const std::vector<Dwarf_Die> calls = info_.calls_at(address);
        const auto scope = calls.empty() ? std::nullopt : info_.scope_of(calls[0]);
        if (scope && is_record(tag_of(*scope)) && without_template_arguments(own_name(*scope)) == identifier)
            found.push_back(*scope);
    }
    return found;
}

std::vector<Dwarf_Die> ClassFinder::with_name(Family& family, const std::string& name) {
    if (family.by_name.empty()) {
        for (const Dwarf_Die die : family.all) family.by_name.emplace(info_.name_of(die), die);
    }
    std::vector<Dwarf_Die> found;
    for (auto [at, end] = family.by_name.equal_range(name); at != end; ++at) found.push_back(at->second);
    return found;
}

}  // namespace mi
