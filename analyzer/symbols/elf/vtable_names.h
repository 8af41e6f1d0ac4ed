#pragma once

#include "symbols/elf/symbolizer.h"

namespace mi {

// For a class without RTTI, the collector records whatever looks like a vtable. The class's name then comes
// from the vtable's symbol. If there is no symbol, it is not taken for a class, and the name is empty.
std::string_view mangled_name_of(const Class& recorded, Symbolizer& symbolizer);

}  // namespace mi
