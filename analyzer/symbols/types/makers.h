#pragma once

#include "symbols/types/dwarf_types.h"

namespace mi {

// What the call at `place` allocates, if the library's function or the coroutine that makes it shows that.
// `calls` are the functions that it lies in, outermost first.
std::optional<Allocation> find_made(DwarfTypes& types, Place place, std::vector<Dwarf_Die> calls);

// Whether a function of this name returns just the block that it allocates, and knows no type for it.
bool only_passes_on(std::string_view function);

}  // namespace mi
