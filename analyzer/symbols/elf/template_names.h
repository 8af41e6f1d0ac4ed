// With -gsimple-template-names, Clang calls std::vector<int> just "vector". The arguments are only in the
// entries below it, and are spelled here as Clang would have.
#pragma once

#include <functional>
#include <string>

#include "symbols/elf/die.h"

namespace mi {

// Whether it is a template's instance whose name lacks the arguments.
bool lacks_arguments(Dwarf_Die die);

// With those in packs.
void for_template_arguments(Dwarf_Die instance, const std::function<void(Dwarf_Die)>& visit);

// Such as "<const char *, 3UL>". `name_of` gives a class or an enumeration its name, with its scopes.
std::string spelled_arguments(Dwarf_Die instance, const std::function<std::string(Dwarf_Die)>& name_of);

}  // namespace mi
