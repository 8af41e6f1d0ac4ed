#include "types/module_index.h"

#include <bit>

#include "support/messages.h"
#include "symbols/template_names.h"

namespace mi {
namespace {

uint64_t mixed(uint64_t hash, uint64_t value) { return (std::rotl(hash, 23) ^ value) * 0x9e3779b97f4a7c15; }
uint64_t mixed(uint64_t hash, std::string_view text) {
    return mixed(hash, std::hash<std::string_view>()(text));
}

// The operand of DW_OP_addr, or of its indexed and constant forms.
std::optional<uint64_t> address_in(Dwarf_Attribute& location, Dwarf_Op& operation) {
    if (operation.atom == DW_OP_addr || operation.atom == DW_OP_const4u || operation.atom == DW_OP_const8u)
        return operation.number;
    Dwarf_Attribute indexed;
    Dwarf_Addr address = 0;
    const bool found = dwarf_getlocation_attr(&location, &operation, &indexed) == 0 &&
                       (dwarf_formaddr(&indexed, &address) == 0 || dwarf_formudata(&indexed, &address) == 0);
    return found ? std::optional(address) : std::nullopt;
}

}  // namespace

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

ModuleIndex::ModuleIndex(DebugInfo& info) : info_(info) {
    const std::vector<Dwarf_Die> units = info.all_units();
    for (size_t index = 0; index < units.size(); index++) {
        show_progress("Reading types", static_cast<double>(index) / static_cast<double>(units.size()));
        add_children(units[index], 0, 0, false);
        add_short_named();
    }
    identities_ = {};
    std::ranges::stable_sort(definitions_, {}, &Definition::name);
}

void ModuleIndex::add_children(Dwarf_Die parent, uint64_t scope, int depth, bool in_instance) {
    if (depth > deepest_nesting) return;
    for_children(parent, [&](Dwarf_Die child) {
        const int tag = dwarf_tag(&child);
        if (tag == DW_TAG_variable) {
            add_variable(child);
        } else if (tag == DW_TAG_namespace) {
            const std::string_view name = own_name(child);
            add_children(
                child,
                name.empty() ? mixed(scope, reinterpret_cast<uintptr_t>(child.cu)) : mixed(scope, name),
                depth + 1, false);
        } else if (tag == DW_TAG_typedef && depth == 0) {
            // Clang may only declare a structure that has no other name.
            auto target = linked(child, DW_AT_type);
            const bool is_declared = target && dwarf_hasattr(&*target, DW_AT_declaration) != 0 &&
                                     dwarf_hasattr(&*target, DW_AT_signature) == 0;
            add_definition(child, mixed(scope + (is_declared ? 2 : 1), own_name(child)));
        } else if (is_record(tag) || tag == DW_TAG_enumeration_type) {
            const uint64_t inner = mixed(scope, own_name(child));
            scoped_.push_back(
                {child.addr, inner, is_record(tag_of(parent)) ? std::optional(parent) : std::nullopt});
            if (!is_record(tag)) return;
            const bool is_short = in_instance || lacks_arguments(behind_stub(child));
            if (dwarf_hasattr(&child, DW_AT_declaration) == 0 &&
                dwarf_hasattr(&child, DW_AT_signature) == 0) {
                if (is_short)
                    short_named_.push_back(child);
                else
                    add_definition(child, inner);
            }
            // Another unit's copy of a class may have other nested types.
            add_children(child, inner, depth + 1, is_short);
        } else if (tag == DW_TAG_lexical_block ||
                   (tag == DW_TAG_subprogram && dwarf_hasattr(&child, DW_AT_declaration) == 0)) {
            if (tag == DW_TAG_subprogram &&
                (dwarf_hasattr(&child, DW_AT_low_pc) != 0 || dwarf_hasattr(&child, DW_AT_ranges) != 0))
                functions_.push_back(child);
            add_children(child, scope, depth + 1, in_instance);
        }
    });
}

// Spelling out each unit's copy of each instance would be slow, so they are told apart by hashes.
void ModuleIndex::add_short_named() {
    has_short_names_ = has_short_names_ || !short_named_.empty();
    for (const Dwarf_Die die : short_named_) add_definition(die, hash_of_type(die, 0));
    short_named_.clear();
    scoped_.clear();
}

uint64_t ModuleIndex::hash_of_type(std::optional<Dwarf_Die> type, int depth) {
    if (!type || depth > deepest_nesting) return 0;
    const int tag = tag_of(*type);
    // A type unit is the only one to define its type.
    if (const Dwarf_Die real = behind_stub(*type); real.addr != type->addr)
        return reinterpret_cast<uintptr_t>(real.addr);
    const auto known = std::ranges::lower_bound(scoped_, type->addr, std::less(), &Scoped::entry);
    const bool is_scoped = known != scoped_.end() && known->entry == type->addr;
    if (is_scoped && known->hash) return *known->hash;
    uint64_t hash = is_scoped ? known->scope : mixed(tag, own_name(*type));
    if (is_scoped) known->hash = hash;  // in case damage makes it its own argument
    const auto add_part = [&](Dwarf_Die part) {
        const char* template_name = inherited_text(part, DW_AT_GNU_template_name);
        hash = mixed(mixed(hash, hash_of_type(linked(part, DW_AT_type), depth + (is_scoped ? 1 : 20))),
                     number_of(part, DW_AT_const_value).value_or(number_of(part, DW_AT_count).value_or(0)));
        if (template_name != nullptr) hash = mixed(hash, template_name);
    };
    if (!is_scoped) {
        if (tag == DW_TAG_array_type || tag == DW_TAG_subroutine_type) for_children(*type, add_part);
        hash = mixed(hash, hash_of_type(linked(*type, DW_AT_containing_type), depth + 20));
        return mixed(hash, hash_of_type(linked(*type, DW_AT_type), depth + 10));
    }
    for_template_arguments(*type, add_part);
    return *(known->hash = mixed(hash, hash_of_type(known->outer, depth + 1)));
}

void ModuleIndex::add_definition(Dwarf_Die die, uint64_t identity) {
    const std::string_view name = own_name(die);
    identity = mixed(mixed(identity, number_of(die, DW_AT_byte_size).value_or(0)),
                     number_of(die, DW_AT_decl_line).value_or(0));
    if (identities_.insert(identity).second) definitions_.push_back({name, die});
}

void ModuleIndex::add_variable(Dwarf_Die variable) {
    Dwarf_Attribute location;
    Dwarf_Block block{};
    if (dwarf_formblock(dwarf_attr(&variable, DW_AT_location, &location), &block) != 0 || block.length == 0)
        return;
    // libdw keeps each expression that it decodes, and most are those of locals.
    if (block.data[0] == DW_OP_fbreg || (block.data[0] >= DW_OP_reg0 && block.data[0] <= DW_OP_breg31))
        return;
    Dwarf_Op* operations = nullptr;
    size_t count = 0;
    if (dwarf_getlocation(&location, &operations, &count) != 0 || count == 0) return;
    const bool is_thread_local = count == 2 && (operations[1].atom == DW_OP_form_tls_address ||
                                                operations[1].atom == DW_OP_GNU_push_tls_address);
    if (count != 1 && !is_thread_local) return;
    if (const auto address = address_in(location, operations[0]))
        variables_[is_thread_local ? 1 : 0].try_emplace(*address, variable);
}

std::optional<Dwarf_Die> ModuleIndex::variable_at(uint64_t address, bool thread_local_variable) const {
    const auto& variables = variables_[thread_local_variable ? 1 : 0];
    const auto found = variables.find(address);
    return found != variables.end() ? std::optional(found->second) : std::nullopt;
}

std::span<const ModuleIndex::Definition> ModuleIndex::named(std::string_view name) const {
    return {std::ranges::lower_bound(definitions_, name, {}, &Definition::name),
            std::ranges::upper_bound(definitions_, name, {}, &Definition::name)};
}

std::vector<Dwarf_Die> ModuleIndex::with_instances(const std::string& name) const {
    std::vector<Dwarf_Die> found;
    for (const Definition& definition : named(name)) found.push_back(definition.die);
    const std::string prefix = name + "<";
    for (auto at = std::ranges::lower_bound(definitions_, std::string_view(prefix), {}, &Definition::name);
         at != definitions_.end() && at->name.starts_with(prefix); ++at)
        found.push_back(at->die);
    return found;
}

std::vector<Dwarf_Die> ModuleIndex::records_called(std::string_view own, const std::string& name) {
    std::vector<Dwarf_Die> found;
    const bool has_arguments = own.find('<') != std::string_view::npos;
    if (!name.ends_with('>') || (has_arguments && !has_short_names_)) {
        for (const Definition& definition : named(own)) {
            if (is_record(tag_of(definition.die)) && info_.name_of(definition.die) == name)
                found.push_back(definition.die);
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
    for (const Definition& definition : named(alias)) {
        auto record = plain_type(definition.die);
        if (record && is_record(tag_of(*record)) && own_name(*record).empty() &&
            dwarf_hasattr(&*record, DW_AT_declaration) == 0)
            found.push_back(*record);
    }
    return found;
}

std::string ModuleIndex::key_of_part(Dwarf_Die record) {
    const std::string_view own = own_name(record);
    const bool is_instance = has_short_names_ && (own.ends_with('>') || lacks_arguments(record));
    return is_instance ? info_.name_of(record) : std::string(own);
}

std::vector<Dwarf_Die> ModuleIndex::extending(Dwarf_Die record) {
    if (!by_first_part_) {
        by_first_part_.emplace();
        for (const Definition& definition : definitions_) {
            for_children(definition.die, [&](Dwarf_Die part) {
                const bool is_first = (tag_of(part) == DW_TAG_member || tag_of(part) == DW_TAG_inheritance) &&
                                      number_of(part, DW_AT_data_member_location) == 0;
                const auto type = is_first ? type_of(part) : std::nullopt;
                if (type && is_record(tag_of(*type)))
                    by_first_part_->emplace(key_of_part(*type), definition.die);
            });
        }
    }
    std::vector<Dwarf_Die> found;
    for (auto [at, end] = by_first_part_->equal_range(key_of_part(record)); at != end; ++at)
        found.push_back(at->second);
    return found;
}

}  // namespace mi
