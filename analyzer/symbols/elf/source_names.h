// From the names in binaries to the names that people write.
#pragma once

#include <string>
#include <string_view>

namespace mi {

// As the C++ library spells it in full; `mangled` itself if it cannot.
std::string demangled(const std::string& mangled);

// Of a function or variable: no return type, parameter list, ABI tag or compiler-made suffix.
std::string source_name(std::string_view symbol);

// Of the class whose type_info has this name.
std::string type_name(std::string_view mangled);

// The same, but as the user thinks of the class: a block made by make_shared<T> is a T.
std::string class_name(std::string_view mangled);

// The same clean-up for a name that is not mangled.
std::string tidy_name(std::string name);

// The allocators that tidy_name() drops from `name`, themselves tidied. They may be all that tells two types
// apart.
std::string allocators_in(const std::string& name);

// Undoes tidy_name()'s abbreviation of a library's template: "Vec" gives "alloc::vec::Vec".
std::string unabbreviated(const std::string& name);

std::string without_template_arguments(std::string_view name);

// "ns::Outer<int>::Inner<char>" gives "Inner".
std::string identifier_in(std::string_view name);

}  // namespace mi
