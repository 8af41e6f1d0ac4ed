#include "symbols/elf/source_names.h"

#include <cxxabi.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <memory>

#include "support/text.h"

namespace mi {
namespace {

constexpr size_t missing = std::string_view::npos;

bool is_word_letter(char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}
bool opens(char letter) { return letter == '(' || letter == '<' || letter == '[' || letter == '{'; }
bool closes(char letter) { return letter == ')' || letter == '>' || letter == ']' || letter == '}'; }

// The position after the bracket that closes the one at `at`. Within parentheses, < and > may be operators.
size_t end_of_group(std::string_view text, size_t at) {
    size_t angles = 0, others = 0;
    do {
        if (text[at] == '<' || text[at] == '>') {
            if (others == 0) angles += text[at] == '<' ? 1 : -1;
        } else if (opens(text[at])) {
            others++;
        } else if (closes(text[at]) && others > 0) {
            others--;
        }
    } while (++at < text.size() && angles + others > 0);
    return at;
}

// The position after the name of the operator that starts at `at`; `at` if there is none.
size_t end_of_operator(std::string_view text, size_t at) {
    constexpr std::string_view keyword = "operator";
    if (!text.substr(at).starts_with(keyword) || (at > 0 && is_word_letter(text[at - 1]))) return at;
    size_t end = at + keyword.size();
    if (end == text.size() || is_word_letter(text[end])) return at;
    if (text.substr(end).starts_with("()")) return end + 2;
    if (text[end] == ' ') {  // new, delete or a conversion
        while (end < text.size() && text[end] != '(')
            end = text[end] == '<' ? end_of_group(text, end) : end + 1;
        return end;
    }
    if (text[end] != '<') return std::min(text.find_first_of("(<", end), text.size());
    end = std::min(text.find_first_not_of("<=>", end), text.size());
    return text.substr(end).starts_with(" <") ? end + 1 : end;
}

// "int ns::f<char>(char) const::{lambda(int)#1}::operator()(int)" gives
// "ns::f<char>::{lambda#1}::operator()".
std::string without_signature(std::string_view text) {
    std::string name;
    for (size_t at = 0; at < text.size();) {
        size_t end = end_of_operator(text, at);
        if (end != at) {
            name += text.substr(at, end - at);
        } else if (text[at] == '(') {
            end = end_of_group(text, at);
            for (const std::string_view qualifier : {" const", " volatile", " &&", " &"}) {
                if (text.substr(end).starts_with(qualifier)) end += qualifier.size();
            }
        } else if (text.substr(at).starts_with("{lambda(")) {
            name += "{lambda";
            end = end_of_group(text, text.find('(', at));
        } else if (text[at] == ' ') {
            name.clear();  // it was the return type
            end = at + 1;
        } else {
            end = opens(text[at]) ? end_of_group(text, at) : at + 1;
            name += text.substr(at, end - at);
        }
        at = end;
    }
    return name;
}

// Removes each `start` with the rest of the bracketed group that opens within it.
void erase_groups(std::string& name, std::string_view start) {
    for (size_t at = 0; (at = name.find(start, at)) != missing;) {
        name.erase(at, end_of_group(name, at + start.find_first_of("<[")) - at);
    }
}

// Removes each `start`, with its own arguments, where it is a template's last argument.
void erase_last_arguments(std::string& name, std::string_view start) {
    for (size_t at = 0; (at = name.find(start, at)) != missing;) {
        const size_t end = end_of_group(name, at + start.size() - 1);
        const bool is_default =
            name.compare(end, 1, ">") == 0 && name.compare(at + start.size(), 5, "void>") != 0;
        if (is_default) name.erase(at, end - at);
        at += is_default ? 0 : start.size();
    }
}

// GCC, Clang, the demangler and rustc each have their own way to spell these.
constexpr std::pair<std::string_view, std::string_view> spellings[] = {
    {"long long unsigned int", "unsigned long long"},
    {"long unsigned int", "unsigned long"},
    {"short unsigned int", "unsigned short"},
    {"long int", "long"},
    {"short int", "short"},
    {" *", "*"},
    {" []", "[]"},
    {"std::basic_string<char>", "std::string"},
    {"std::basic_string<wchar_t>", "std::wstring"},
    {"std::basic_string_view<char>", "std::string_view"},
    {", (__gnu_cxx::_Lock_policy)2", ""},
    {", __gnu_cxx::_S_atomic", ""},
    {", mpl_::na", ""},
    {", alloc::alloc::Global", ""},
    {", std::hash::random::RandomState", ""},
    {", std::collections::hash::map::RandomState", ""}};

// Rust's types that everyone knows without their modules.
constexpr std::string_view well_known[] = {"alloc::boxed::Box",
                                           "alloc::vec::Vec",
                                           "alloc::string::String",
                                           "alloc::sync::Arc",
                                           "alloc::rc::Rc",
                                           "core::option::Option",
                                           "std::collections::hash::map::HashMap",
                                           "std::collections::hash::set::HashSet",
                                           "alloc::collections::btree::map::BTreeMap",
                                           "alloc::collections::vec_deque::VecDeque",
                                           "alloc::collections::btree::set::BTreeSet",
                                           "alloc::collections::binary_heap::BinaryHeap",
                                           "alloc::collections::linked_list::LinkedList"};

std::string_view last_component(std::string_view name) { return name.substr(name.rfind(':') + 1); }

void abbreviate(std::string& name, std::string_view qualified) {
    const size_t scopes = qualified.size() - last_component(qualified).size();
    for (size_t at = 0; (at = name.find(qualified, at)) != missing; at++) {
        const size_t end = at + qualified.size();
        if (end == name.size() || !is_word_letter(name[end])) name.erase(at, scopes);
    }
}

// Abseil's is named after its release, or by the distribution: lts_20230125, debian3.
void erase_inline_namespaces(std::string& name) {
    for (const char* hidden : {"std::__cxx11::", "std::__1::", "std::__debug::", "std::__cxx1998::"})
        replace_all(name, hidden, "std::");
    constexpr std::string_view abseil = "absl::";
    for (size_t at = 0; (at = name.find(abseil, at)) != missing;) {
        at += abseil.size();
        const std::string_view rest = std::string_view(name).substr(at);
        const size_t end = rest.find("::");
        if (end != missing && (rest.starts_with("lts_2") || rest.starts_with("debian")))
            name.erase(at, end + 2);
    }
}

// Rust's older scheme is that of C++ with a hash as the last component, and escapes for punctuation.
bool has_rust_hash(std::string_view name) {
    constexpr size_t digits = 16;
    return name.size() > digits + 3 && name.substr(name.size() - digits - 3).starts_with("::h") &&
           parse_number(name.substr(name.size() - digits), 16);
}

std::string rust_name(std::string name) {
    name.erase(name.rfind("::"));
    constexpr std::pair<std::string_view, std::string_view> escapes[] = {
        {"_$LT$", "<"}, {"$LT$", "<"},  {"$GT$", ">"},   {"$LP$", "("},  {"$RP$", ")"},
        {"$RF$", "&"},  {"$BP$", "*"},  {"$C$", ","},    {"$u20$", " "}, {"$u5b$", "["},
        {"$u5d$", "]"}, {"$u7d$", "}"}, {"_$u7b$", "{"}, {"$u7b$", "{"}, {"..", "::"}};
    for (const auto& [escape, plain] : escapes) replace_all(name, escape, plain);
    return name;
}

// Rust's newer scheme, as far as variables need it: a crate and the names within it, such as
// _RNvNtCs1a_5depot5store5DEPOT. Empty for anything else.
std::string rust_path(std::string_view symbol) {
    size_t names = 1;
    for (symbol.remove_prefix(2); symbol.starts_with('N') && symbol.size() > 2; names++)
        symbol.remove_prefix(2);
    if (!symbol.starts_with('C')) return "";
    symbol.remove_prefix(1);
    std::vector<std::string> path;
    while (names-- > 0) {
        if (symbol.starts_with('s')) symbol.remove_prefix(symbol.find('_') + 1);  // tells namesakes apart
        const size_t digits =
            symbol.starts_with('0') ? 1 : std::min(symbol.find_first_not_of("0123456789"), symbol.size());
        const auto length = parse_number(symbol.substr(0, digits));
        symbol.remove_prefix(digits + (symbol.substr(digits).starts_with('_') ? 1 : 0));
        if (!length || *length > symbol.size()) return "";
        path.emplace_back(*length == 0 ? "{closure}" : symbol.substr(0, *length));
        symbol.remove_prefix(*length);
    }
    return joined(path, "::");
}

}  // namespace

std::string demangled(const std::string& mangled) {
    const std::unique_ptr<char, decltype(&std::free)> text(
        abi::__cxa_demangle(mangled.c_str(), nullptr, nullptr, nullptr), &std::free);
    return text ? text.get() : mangled;
}

std::string tidy_name(std::string name) {
    if (name.find_first_of(":<[ ") == missing) return name;
    replace_all(name, "(anonymous namespace)::", "");
    erase_inline_namespaces(name);
    for (const std::string_view noise :
         {"[abi:", ", std::allocator<", ", std::char_traits<", ", std::default_delete<"}) {
        erase_groups(name, noise);
    }
    replace_all(name, " >", ">");
    for (const std::string_view usual :
         {", std::equal_to<", ", std::hash<", ", std::less<", ", absl::hash_internal::Hash<"})
        erase_last_arguments(name, usual);
    replace_all(name, ", absl::container_internal::StringHash, absl::container_internal::StringEq>", ">");
    for (const auto& [long_form, short_form] : spellings) replace_all(name, long_form, short_form);
    for (const std::string_view qualified : well_known) abbreviate(name, qualified);
    return name;
}

std::string allocators_in(const std::string& name) {
    constexpr std::string_view start = ", std::allocator<";
    std::string allocators;
    for (size_t at = 0; (at = name.find(start, at)) != missing; at += start.size()) {
        const size_t open = at + start.size() - 1;
        allocators += tidy_name(name.substr(open, end_of_group(name, open) - open));
    }
    return allocators;
}

std::string unabbreviated(const std::string& name) {
    if (name == "std::string" || name == "std::wstring") return "std::basic_string";
    const auto* qualified = std::ranges::find(well_known, name, last_component);
    return qualified != std::end(well_known) ? std::string(*qualified) : name;
}

std::string source_name(std::string_view symbol) {
    // A dot starts a compiler's suffix, as in f.cold or counter.0, except within Rust's mangled names.
    std::string plain(symbol.substr(0, symbol.find('.', 1)));
    if (std::string path = symbol.starts_with("_R") ? rust_path(plain) : ""; !path.empty()) return path;
    if (!symbol.starts_with("_Z")) return plain;
    if (symbol.starts_with("_ZN") && symbol.find("17h") != missing) {
        const std::string name =
            demangled(std::string(symbol.substr(0, symbol.find('.', symbol.rfind("17h")))));
        if (has_rust_hash(name)) return rust_name(name);
    }
    const std::string name = tidy_name(demangled(plain));
    // Thunks, guards and the like are described in words, which are no return type.
    if (symbol.starts_with("_ZT") || symbol.starts_with("_ZG")) return name.substr(0, name.find('('));
    return without_signature(name);
}

std::string type_name(std::string_view mangled) {
    if (mangled.starts_with('*')) mangled.remove_prefix(1);  // GCC's mark on a class that is local to a file
    return tidy_name(demangled(std::string(mangled)));
}

std::string class_name(std::string_view mangled) {
    std::string name = type_name(mangled);
    for (const std::string_view wrapper : {"std::_Sp_counted_ptr_inplace<", "std::__shared_ptr_emplace<"}) {
        if (!name.starts_with(wrapper)) continue;
        size_t end = wrapper.size();
        while (end < name.size() && name[end] != ',' && name[end] != '>') {
            end = opens(name[end]) ? end_of_group(name, end) : end + 1;
        }
        name = name.substr(wrapper.size(), end - wrapper.size());
        if (name.ends_with(" const")) name.erase(name.rfind(' '));
        break;
    }
    return name;
}

std::string without_template_arguments(std::string_view name) {
    std::string plain;
    for (size_t at = 0, end = 0; at < name.size(); at = end) {
        end = end_of_operator(name, at);
        if (end == at && name[at] == '<') {
            end = end_of_group(name, at);
            continue;
        }
        end = std::max(end, at + 1);
        plain += name.substr(at, end - at);
    }
    return plain;
}

std::string identifier_in(std::string_view name) {
    const std::string plain = without_template_arguments(name);
    return plain.substr(plain.rfind(':') + 1);
}

}  // namespace mi
