#include "symbols/elf/template_names.h"

#include <fmt/core.h>

#include <cctype>
#include <utility>
#include <vector>

#include "support/text.h"

namespace mi {
namespace {

using NameOf = std::function<std::string(Dwarf_Die)>;

bool is_argument(int tag) {
    return tag == DW_TAG_template_type_parameter || tag == DW_TAG_template_value_parameter ||
           tag == DW_TAG_GNU_template_template_param;
}

bool is_qualifier(int tag) {
    return tag == DW_TAG_const_type || tag == DW_TAG_volatile_type || tag == DW_TAG_restrict_type;
}

class Speller {
public:
    explicit Speller(const NameOf& name_of) : name_of_(name_of) {}

    std::string argument(Dwarf_Die die) {
        if (tag_of(die) == DW_TAG_template_type_parameter) return declared(linked(die, DW_AT_type), "", "");
        if (const char* name = inherited_text(die, DW_AT_GNU_template_name)) return name;
        return value(die);
    }

private:
    // C declares inside out: `declarator` is what the types that refer to this one have made so far.
    std::string declared(std::optional<Dwarf_Die> type, std::string qualifiers, std::string declarator) {
        for (; type && steps_left_ > 0; type = linked(*type, DW_AT_type)) {
            steps_left_--;
            const int tag = tag_of(*type);
            if (is_qualifier(tag)) {
                qualifiers += tag == DW_TAG_const_type      ? "const "
                              : tag == DW_TAG_volatile_type ? "volatile "
                                                            : "__restrict ";
            } else if (const std::string sign = sign_of(*type); !sign.empty()) {
                if (declarator.empty() && !qualifiers.empty()) qualifiers.pop_back();
                declarator.insert(0, sign + std::exchange(qualifiers, ""));
            } else if (tag == DW_TAG_array_type || tag == DW_TAG_subroutine_type) {
                if (!declarator.empty() && declarator[0] != '[') declarator = fmt::format("({})", declarator);
                declarator += tag == DW_TAG_array_type ? bounds_of(*type) : parameters_of(*type);
            } else if (tag != DW_TAG_typedef) {
                break;
            }
        }
        std::string name = type ? name_of_(*type) : "void";
        if (name == "decltype(nullptr)") name = "std::nullptr_t";
        return qualifiers + name + (declarator.empty() || declarator[0] == '[' ? "" : " ") + declarator;
    }

    std::string sign_of(Dwarf_Die type) {
        const int tag = tag_of(type);
        if (tag == DW_TAG_ptr_to_member_type)
            return declared(linked(type, DW_AT_containing_type), "", "") + "::*";
        return tag == DW_TAG_pointer_type            ? "*"
               : tag == DW_TAG_reference_type        ? "&"
               : tag == DW_TAG_rvalue_reference_type ? "&&"
                                                     : "";
    }

    static std::string bounds_of(Dwarf_Die array) {
        std::string bounds;
        for_children(array, [&](Dwarf_Die range) {
            const auto count = number_of(range, DW_AT_count);
            bounds += count ? fmt::format("[{}]", *count) : "[]";
        });
        return bounds;
    }

    std::string parameters_of(Dwarf_Die function) {
        std::vector<std::string> parameters;
        std::string qualifiers;
        for_children(function, [&](Dwarf_Die parameter) {
            const auto type = linked(parameter, DW_AT_type);
            if (dwarf_hasattr(&parameter, DW_AT_artificial) == 0) {
                parameters.push_back(type ? declared(type, "", "") : "...");
            } else if (const auto object = type ? linked(*type, DW_AT_type) : std::nullopt) {
                qualifiers = tag_of(*object) == DW_TAG_const_type ? " const" : "";
            }
        });
        if (dwarf_hasattr(&function, DW_AT_reference) != 0) qualifiers += " &";
        if (dwarf_hasattr(&function, DW_AT_rvalue_reference) != 0) qualifiers += " &&";
        return fmt::format("({}){}", joined(parameters, ", "), qualifiers);
    }

    // Empty unless the parameter's type is an enumeration that has a name for that value.
    static std::string enumerator(Dwarf_Die parameter, const std::string& type_name, uint64_t value) {
        const auto type = linked(parameter, DW_AT_type);
        if (!type || tag_of(*type) != DW_TAG_enumeration_type) return "";
        Dwarf_Die enumeration = behind_stub(*type);
        std::string_view name;
        for_children(enumeration, [&](Dwarf_Die each) {
            if (name.empty() && number_of(each, DW_AT_const_value) == value) name = own_name(each);
        });
        const std::string scope = dwarf_hasattr(&enumeration, DW_AT_enum_class) != 0
                                      ? type_name + "::"
                                      : type_name.substr(0, type_name.rfind(':') + 1);
        return name.empty() ? "" : scope + std::string(name);
    }

    std::string value(Dwarf_Die parameter) {
        constexpr std::pair<std::string_view, std::string_view> suffixes[] = {
            {"int", ""},         {"unsigned int", "U"},   {"long", "L"},
            {"long long", "LL"}, {"unsigned long", "UL"}, {"unsigned long long", "ULL"}};
        Dwarf_Attribute constant;
        const bool is_signed =
            dwarf_whatform(dwarf_attr(&parameter, DW_AT_const_value, &constant)) == DW_FORM_sdata;
        const uint64_t bits = number_of(parameter, DW_AT_const_value).value_or(0);
        const std::string number =
            is_signed ? std::to_string(static_cast<int64_t>(bits)) : std::to_string(bits);
        const std::string type = declared(linked(parameter, DW_AT_type), "", "");
        if (type == "bool") return bits != 0 ? "true" : "false";
        for (const auto& [name, suffix] : suffixes) {
            if (type == name) return number + std::string(suffix);
        }
        if (std::string name = enumerator(parameter, type, bits); !name.empty()) return name;
        if (!type.ends_with("char") || type.find(':') != std::string::npos)
            return fmt::format("({}){}", type, number);
        const auto letter = static_cast<unsigned char>(bits);
        return (type == "char" ? "" : "(" + type + ")") + (std::isprint(letter) != 0
                                                               ? fmt::format("'{:c}'", letter)
                                                               : fmt::format("'\\x{:02x}'", letter));
    }

    const NameOf& name_of_;
    int steps_left_ = 2000;  // damaged types can refer in circles
};

}  // namespace

bool lacks_arguments(Dwarf_Die die) {
    const std::string_view name = own_name(die);
    if (name.empty() || name.find('<') != std::string_view::npos) return false;
    // GCC has no such option, and rustc gives the arguments of an enum to each of its variants.
    Dwarf_Die unit;
    if (dwarf_diecu(&die, &unit, nullptr, nullptr) == nullptr || dwarf_srclang(&unit) == DW_LANG_Rust)
        return false;
    const char* producer = inherited_text(unit, DW_AT_producer);
    if (producer != nullptr && std::string_view(producer).starts_with("GNU ")) return false;
    bool has_arguments = false;
    for_children(die, [&](Dwarf_Die child) {
        const int tag = tag_of(child);
        has_arguments = has_arguments || is_argument(tag) || tag == DW_TAG_GNU_template_parameter_pack;
    });
    return has_arguments;
}

void for_template_arguments(Dwarf_Die instance, const std::function<void(Dwarf_Die)>& visit) {
    for_children(instance, [&](Dwarf_Die child) {
        if (is_argument(tag_of(child))) visit(child);
        if (tag_of(child) == DW_TAG_GNU_template_parameter_pack) for_children(child, visit);
    });
}

std::string spelled_arguments(Dwarf_Die instance, const NameOf& name_of) {
    Speller speller(name_of);
    std::vector<std::string> arguments;
    for_template_arguments(instance, [&](Dwarf_Die each) { arguments.push_back(speller.argument(each)); });
    return "<" + joined(arguments, ", ") + ">";
}

}  // namespace mi
