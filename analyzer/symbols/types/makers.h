#pragma once

#include "symbols/types/dwarf_types.h"

namespace mi {

// What the call at `place` allocates, if the calling library template or coroutine reveals that. `calls` are
// the functions, inlined or not, that contain the call, outermost first.
std::optional<Allocation> find_made(DwarfTypes& types, Place place, std::vector<Dwarf_Die> calls);

// Whether a function of this name returns just the block that it allocates, and knows no type for it.
bool only_passes_on(std::string_view function);

}  // namespace mi
