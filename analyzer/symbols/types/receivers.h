#pragma once

#include "symbols/types/dwarf_types.h"

namespace mi {

// What the call at `place` is taken to return, by the pointer variables that receive its result.
Allocation find_receiver(DwarfTypes& types, Place place);

}  // namespace mi
