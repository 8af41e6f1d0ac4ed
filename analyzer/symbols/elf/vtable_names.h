#pragma once

#include "symbols/elf/symbolizer.h"

namespace mi {

// The collector records whatever looks like the vtable of a class without RTTI. Such a class has the name in
// its symbol. Without a symbol it is no class, and its name is empty.
std::string_view mangled_name_of(const Class& recorded, Symbolizer& symbolizer);

}  // namespace mi
