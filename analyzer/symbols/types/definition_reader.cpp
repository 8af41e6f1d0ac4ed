#include "symbols/types/definition_reader.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "symbols/elf/template_names.h"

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

UnitDefinitions DefinitionReader::read(uint32_t unit) {
    unit_ = unit;
    add_children(units_.all()[unit], 0, 0, false);
    add_short_named();
    return std::exchange(found_, {});
}

void DefinitionReader::add_children(Dwarf_Die parent, uint64_t scope, int depth, bool in_instance) {
    if (depth > deepest_nesting) return;
    for_children(parent, [&](Dwarf_Die child) {
        const int tag = dwarf_tag(&child);
        if (tag == DW_TAG_variable) {
            add_variable(child);
        } else if (tag == DW_TAG_namespace) {
            const std::string_view name = own_name(child);
            add_children(
                child,
                name.empty() ? mixed(mixed(scope, "(anonymous namespace)"), unit_) : mixed(scope, name),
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
            if (tag == DW_TAG_subprogram && has_code(child))
                found_.functions.push_back(units_.id_in(unit_, child));
            add_children(child, scope, depth + 1, in_instance);
        }
    });
}

// Spelling out each unit's copy of each instance would be slow, so they are told apart by hashes.
void DefinitionReader::add_short_named() {
    found_.has_short_names = !short_named_.empty();
    for (const Dwarf_Die die : short_named_) add_definition(die, hash_of_type(die, 0));
    short_named_.clear();
    scoped_.clear();
}

uint64_t DefinitionReader::hash_of_type(std::optional<Dwarf_Die> type, int depth) {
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

void DefinitionReader::add_definition(Dwarf_Die die, uint64_t identity) {
    identity = mixed(mixed(identity, number_of(die, DW_AT_byte_size).value_or(0)),
                     number_of(die, DW_AT_decl_line).value_or(0));
    if (identities_.insert(identity).second)
        found_.definitions.push_back({identity, own_name(die), units_.id_in(unit_, die)});
}

void DefinitionReader::add_variable(Dwarf_Die variable) {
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
    auto& variables = is_thread_local ? found_.thread_local_variables : found_.variables;
    if (const auto address = address_in(location, operations[0]))
        variables.push_back({*address, units_.id_in(unit_, variable)});
}

}  // namespace mi
