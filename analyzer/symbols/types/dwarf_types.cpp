// From an entry to a Type. Each unit repeats the types that it uses, so they are matched by identity: the
// name, the size and the line of the definition.
#include "symbols/types/dwarf_types.h"

#include <fmt/core.h>

#include "support/text.h"
#include "symbols/elf/plumbing.h"
#include "symbols/elf/source_names.h"
#include "symbols/types/coroutine_frames.h"
#include "symbols/types/hidden_layouts.h"

namespace mi {

// A string's pointer, and the bytes beside it.
struct StringAbi {
    std::string_view scope;
    uint64_t size;
    const char* pointer;
    uint64_t pointer_offset;
    const char* rest = nullptr;
    uint64_t rest_offset = 0;
};

namespace {

bool is_pointer(int tag) {
    return tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type || tag == DW_TAG_rvalue_reference_type;
}

bool is_declaration(Dwarf_Die die) { return dwarf_hasattr(&die, DW_AT_declaration) != 0; }

// 0 for a dimension without a constant bound.
std::vector<uint64_t> bounds_of(Dwarf_Die array) {
    std::vector<uint64_t> bounds;
    for_children(array, [&](Dwarf_Die range) {
        if (tag_of(range) != DW_TAG_subrange_type) return;
        const auto last = number_of(range, DW_AT_upper_bound);
        bounds.push_back(number_of(range, DW_AT_count).value_or(last ? *last + 1 : 0));
    });
    if (bounds.empty()) bounds.push_back(0);
    return bounds;
}

bool is_librarys(DebugInfo& info, Dwarf_Die record, std::string_view name) {
    constexpr std::string_view libraries[] = {
        "std",       "__gnu_cxx",         "absl",           "boost", "alloc", "core",
        "hashbrown", "crossbeam_channel", "crossbeam_utils"};
    if (std::ranges::count(libraries, info.outermost_scope_of(record)) > 0) return true;
    // The rest of that namespace has messages, whose fields are the user's business.
    for (const std::string_view prefix : {"internal::", "Repeated", "Map<"}) {
        if (name.starts_with(std::string("google::protobuf::").append(prefix))) return true;
    }
    // Qt has no namespace.
    const std::string_view file = name.starts_with('Q') ? info.file_of(record) : "";
    return matches_pattern("*QtCore/q*", file) || matches_pattern("*corelib/*/q*", file);
}

constexpr StringAbi string_abis[] = {
    {"__cxx11", 32, "_M_p", 0, "_M_length_and_buffer", 8},
    {"std", 8, "_M_p", 0},
    {"__1", 24, "__data_", 16, "__capacity_and_size_", 0},
};

const StringAbi* string_abi_in(std::string_view scope) {
    const auto* abi = std::ranges::find(string_abis, scope, &StringAbi::scope);
    return abi != std::end(string_abis) ? abi : nullptr;
}

std::optional<Field> place_of(Dwarf_Die member, uint64_t type_size) {
    Field field;
    field.kind = tag_of(member) == DW_TAG_member                        ? Field::Kind::member
                 : number_of(member, DW_AT_virtuality).value_or(0) != 0 ? Field::Kind::virtual_base
                                                                        : Field::Kind::base;
    if (is_declaration(member) || dwarf_hasattr(&member, DW_AT_external) != 0) return std::nullopt;  // static
    field.offset = number_of(member, DW_AT_data_member_location).value_or(0);
    field.bits = number_of(member, DW_AT_bit_size).value_or(0);
    if (field.bits == 0) return field;
    // DWARF 4 may count from the high end of the storage unit.
    const auto from_top = number_of(member, DW_AT_bit_offset);
    const uint64_t unit_bits = 8 * number_of(member, DW_AT_byte_size).value_or(type_size);
    const uint64_t bit = from_top ? 8 * field.offset + unit_bits - *from_top - field.bits
                                  : number_of(member, DW_AT_data_bit_offset).value_or(0);
    field.offset = bit / 8;
    field.first_bit = bit % 8;
    return field;
}

// With its sign extended, if the attribute's form has one.
std::optional<uint64_t> constant_of(Dwarf_Die die, unsigned name) {
    Dwarf_Attribute attribute;
    Dwarf_Sword value = 0;
    if (dwarf_whatform(dwarf_attr(&die, name, &attribute)) != DW_FORM_sdata) return number_of(die, name);
    return dwarf_formsdata(&attribute, &value) == 0 ? std::optional<uint64_t>(value) : std::nullopt;
}

Type::Encoding encoding_of(Dwarf_Die die) {
    using Encoding = Type::Encoding;
    if (const auto underlying =
            tag_of(die) == DW_TAG_enumeration_type ? plain_type(type_of(die)) : std::nullopt)
        die = *underlying;
    const std::string_view name = own_name(die);
    switch (number_of(die, DW_AT_encoding).value_or(0)) {
        case DW_ATE_boolean:
            return Encoding::boolean;
        case DW_ATE_float:
            return Encoding::floating;
        case DW_ATE_UTF:
            return Encoding::character;
        case DW_ATE_signed:
        case DW_ATE_signed_char:
            return name == "char" || name == "wchar_t" ? Encoding::character : Encoding::integer;
        case DW_ATE_unsigned:
        case DW_ATE_unsigned_char:
            return name == "char"                         ? Encoding::character
                   : number_of(die, DW_AT_byte_size) == 1 ? Encoding::byte
                                                          : Encoding::natural;
        default:
            return Encoding::other;
    }
}

}  // namespace

DwarfTypes::DwarfTypes(const Snapshot& snapshot, Symbolizer& symbolizer, std::deque<Type>& types)
    : snapshot_(snapshot), symbolizer_(symbolizer), types_(types), indexes_(snapshot.modules.size()) {}

DebugInfo* DwarfTypes::debug_info(ModuleId module) {
    return is_runtime_module(snapshot_.modules[module].path) ? nullptr : symbolizer_.debug_info(module);
}

std::string DwarfTypes::spelled(ModuleId module, std::optional<Dwarf_Die> die, std::string& identity,
                                int depth) {
    if (!die || depth > longest_chain) return "void";
    DebugInfo& info = *debug_info(module);
    const int tag = tag_of(*die);
    if (is_pointer(tag) || tag == DW_TAG_array_type) {
        const std::string target = spelled(module, type_of(*die), identity, depth + 1);
        // A pointer's name does not tell the length of its array.
        if (tag == DW_TAG_array_type && depth > 0) {
            for (const uint64_t bound : bounds_of(*die)) identity += fmt::format("[{}]", bound);
        }
        if (!own_name(*die).empty())
            return tidy_name(std::string(own_name(*die)));  // Rust names its pointers
        return target + (tag == DW_TAG_array_type ? "[]" : tag == DW_TAG_pointer_type ? "*" : "&");
    }
    if (tag == DW_TAG_subroutine_type) return "function";
    if (tag == DW_TAG_ptr_to_member_type) return "member pointer";

    std::string name = is_coroutine_frame(*die) ? name_of_frame(info, *die) : info.name_of(*die);
    identity += fmt::format("{} {} {} {}", name, number_of(*die, DW_AT_byte_size).value_or(0),
                            number_of(*die, DW_AT_decl_line).value_or(0),
                            number_of(*die, DW_AT_decl_column).value_or(0));
    if (is_record(tag)) {
        int level = 0;
        for (auto scope = die; scope && level++ < longest_chain; scope = info.scope_of(*scope))
            identity += allocators_in(std::string(own_name(*scope)));
        if (info.is_local_to_its_unit(*die))
            identity += fmt::format(" {}", static_cast<const void*>(die->cu));
        for_children(*die, [&](Dwarf_Die member) {
            if (tag_of(member) == DW_TAG_member && !is_declaration(member)) identity += own_name(member);
        });
    }
    // In C, such a tag is not meant to be used.
    const bool prefers_alias = own_name(*die).empty() || name.starts_with('_');
    if (const std::string_view alias = prefers_alias ? info.alias_of(*die) : ""; !alias.empty())
        return std::string(alias);
    return name.empty() ? "enum" : name;
}

TypeId DwarfTypes::intern(ModuleId module, std::optional<Dwarf_Die> die, uint32_t dimension) {
    die = plain_type(die);
    if (!die || tag_of(*die) == DW_TAG_subroutine_type || nesting_ > deepest_nesting) return no_type;
    if (const auto known = by_entry_.find(die->addr); known != by_entry_.end() && dimension == 0)
        return known->second;
    nesting_++;
    const HiddenLayout* hidden = is_record(tag_of(*die)) ? hidden_layout(module, *die) : nullptr;
    TypeId id = hidden != nullptr                                 ? add_hidden(*hidden)
                : is_record(tag_of(*die)) && is_declaration(*die) ? define(module, *die)
                                                                  : no_type;
    if (id == no_type) id = add(module, *die, dimension);
    nesting_--;
    if (dimension == 0) by_entry_[die->addr] = id;
    return id;
}

TypeId DwarfTypes::add(ModuleId module, Dwarf_Die die, uint32_t dimension) {
    const int tag = tag_of(die);
    Type type;
    std::string identity;
    type.name = spelled(module, die, identity);
    type.size = number_of(die, DW_AT_byte_size).value_or(is_pointer(tag) ? 8 : 0);
    type.stated_alignment = number_of(die, DW_AT_alignment).value_or(0);
    if (tag == DW_TAG_array_type) {
        const std::vector<uint64_t> bounds = bounds_of(die);
        type.kind = Type::Kind::array;
        type.target =
            dimension + 1 < bounds.size() ? intern(module, die, dimension + 1) : intern(module, type_of(die));
        type.size = bounds[dimension] * types_[type.target].size;
        // The outermost bound is written first.
        TypeId innermost = type.target;
        while (types_[innermost].kind == Type::Kind::array) innermost = types_[innermost].target;
        type.name = types_[type.target].name;
        type.name.insert(types_[innermost].name.size(),
                         bounds[dimension] > 0 ? fmt::format("[{}]", bounds[dimension]) : "[]");
        if (dwarf_hasattr(&die, DW_AT_GNU_vector) != 0) type.stated_alignment = type.size;
    } else if (is_record(tag)) {
        const auto scope = type.name == "std::string" || type.name == "std::wstring"
                               ? debug_info(module)->scope_of(die)
                               : std::nullopt;
        if (const auto* abi = scope ? string_abi_in(own_name(*scope)) : nullptr)
            return add_string(type.name, *abi);
        type.kind = is_declaration(die)                                   ? Type::Kind::unknown
                    : tag == DW_TAG_union_type || is_coroutine_frame(die) ? Type::Kind::alternatives
                                                                          : Type::Kind::record;
        const std::string_view alias = debug_info(module)->alias_of(die);
        type.alias = type.name == alias ? own_name(die) : alias;
    } else {
        type.kind = is_pointer(tag) ? Type::Kind::pointer : Type::Kind::scalar;
        type.encoding = encoding_of(die);
        if (number_of(die, DW_AT_encoding) == DW_ATE_complex_float) type.stated_alignment = type.size / 2;
        if (tag == DW_TAG_ptr_to_member_type) {
            const auto member = type_of(die);
            type.size = member && tag_of(*member) == DW_TAG_subroutine_type ? 16 : 8;
            type.stated_alignment = 8;
        }
    }
    // Rust's Box is a pointer, or a structure, outside any namespace.
    type.library =
        own_name(die).starts_with("alloc::boxed::Box<") ||
        (is_record(tag) && !is_coroutine_frame(die) && is_librarys(*debug_info(module), die, type.name));
    if (!is_record(tag)) identity += type.name;
    const auto [entry, is_new] = by_identity_.try_emplace(identity, types_.size());
    if (is_new) {
        origins_.push_back(
            {module, die, !is_pointer(tag) && !is_record(tag) && tag != DW_TAG_enumeration_type});
        types_.push_back(std::move(type));
    }
    return entry->second;
}

TypeId DwarfTypes::add_undescribed(Type::Kind kind, const std::string& name, uint64_t size, TypeId target) {
    Type& type = types_.emplace_back();
    type.kind = kind;
    type.name = name;
    type.size = size;
    type.target = target;
    origins_.emplace_back();
    return static_cast<TypeId>(types_.size() - 1);
}

const HiddenLayout* DwarfTypes::hidden_layout(ModuleId module, Dwarf_Die record) {
    // Spelling out each structure's scopes would be slow.
    const std::string_view own = own_name(record);
    if (!own.starts_with("_G") && !own.ends_with("_resource") && own != "TaggedStringPtr") return nullptr;
    DebugInfo& info = *debug_info(module);
    const HiddenLayout* layout = hidden_layout_of(info.name_of(record));
    if (layout == nullptr || !layout->name.starts_with("std::")) return layout;
    // libc++'s resources have the same names.
    const auto pmr = info.scope_of(record), around = pmr ? info.scope_of(*pmr) : std::nullopt;
    return around && own_name(*around) == "std" ? layout : nullptr;
}

TypeId DwarfTypes::add_hidden(const HiddenLayout& layout) {
    const auto [entry, is_new] =
        by_identity_.try_emplace(fmt::format("hidden {}", layout.name), types_.size());
    if (!is_new) return entry->second;
    const TypeId id = add_undescribed(Type::Kind::record, std::string(layout.name), layout.size);
    types_[id].library = true;
    types_[id].fields = {undescribed_rest()};
    for (const auto& [name, offset, target_name] : layout.pointers) {
        if (name.empty()) break;
        const HiddenLayout* inner = hidden_layout_of(target_name);
        const TypeId target = inner != nullptr      ? add_hidden(*inner)
                              : target_name.empty() ? no_type
                                                    : add_string(std::string(target_name), string_abis[0]);
        const TypeId pointer =
            add_undescribed(Type::Kind::pointer, target != no_type ? types_[target].name + "*" : "void*",
                            sizeof(void*), target);
        types_[id].fields.push_back({std::string(name), pointer, offset});
    }
    return id;
}

// Clang leaves these, or their parts, to the library's own debug information, which is rarely installed. The
// ABI fixes their layout.
TypeId DwarfTypes::add_string(const std::string& string_name, const StringAbi& abi) {
    const auto [entry, is_new] =
        by_identity_.try_emplace(fmt::format("{} of the ABI {}", string_name, abi.scope), types_.size() + 3);
    if (!is_new) return entry->second;
    const bool is_wide = string_name == "std::wstring";
    const TypeId letter = add_undescribed(Type::Kind::scalar, is_wide ? "wchar_t" : "char", is_wide ? 4 : 1);
    types_[letter].encoding = Type::Encoding::character;
    const TypeId pointer = add_undescribed(Type::Kind::pointer, is_wide ? "wchar_t*" : "char*", 8, letter);
    const uint64_t rest_bytes = abi.size - 8;
    const TypeId rest = add_undescribed(
        Type::Kind::array, fmt::format("{}[{}]", types_[letter].name, rest_bytes / types_[letter].size),
        rest_bytes, letter);
    Type& string = types_[add_undescribed(Type::Kind::record, string_name, abi.size)];
    string.library = true;
    string.fields = {{abi.pointer, pointer, abi.pointer_offset}};
    if (abi.rest != nullptr) string.fields.push_back({abi.rest, rest, abi.rest_offset});
    std::ranges::sort(string.fields, {}, &Field::offset);
    return entry->second;
}

void DwarfTypes::read_parts(TypeId id) {
    origins_[id].is_read = true;
    const Origin origin = origins_[id];
    Type& type = types_[id];
    if (type.kind == Type::Kind::pointer) {
        type.target = intern(origin.module, type_of(origin.die));
    } else {
        read_fields(origin.module, origin.die, type, 0);
        if (is_coroutine_frame(origin.die)) tidy_frame(type);
    }
}

void DwarfTypes::read_fields(ModuleId module, Dwarf_Die parent, Type& type, int depth) {
    for_children(parent, [&](Dwarf_Die child) {
        const int tag = tag_of(child);
        if (tag == DW_TAG_template_type_parameter) {
            type.arguments.push_back(intern(module, type_of(child)));
        } else if (tag == DW_TAG_enumerator) {
            if (const auto value = constant_of(child, DW_AT_const_value))
                type.enumerators.push_back({std::string(own_name(child)), *value});
        } else if ((tag == DW_TAG_variant_part || tag == DW_TAG_variant) && depth < longest_chain) {
            type.kind = Type::Kind::alternatives;
            read_fields(module, child, type, depth + 1);
        } else if (tag == DW_TAG_member || tag == DW_TAG_inheritance) {
            const TypeId part = intern(module, type_of(child));
            std::optional<Field> field = place_of(child, types_[part].size);
            if (!field) return;
            field->name = own_name(child);
            field->type = part;
            field->stated_alignment = number_of(child, DW_AT_alignment).value_or(0);
            if (tag_of(parent) == DW_TAG_variant_part) field->choice = Field::Choice::is_tag;
            if (tag_of(parent) == DW_TAG_variant) {
                const bool has_tag = dwarf_hasattr(&parent, DW_AT_discr_value) != 0;
                const auto value = constant_of(parent, DW_AT_discr_value);
                field->choice = value     ? Field::Choice::with_tag
                                : has_tag ? Field::Choice::plain
                                          : Field::Choice::otherwise;
                field->tag = value.value_or(0);
            }
            type.fields.push_back(std::move(*field));
        }
    });
}

}  // namespace mi
