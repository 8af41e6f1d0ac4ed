#pragma once

#include "symbols/types/dwarf_types.h"

namespace mi {

// Infers what the call at `place` allocates from the pointer variables that receive its result.
Allocation find_receiver(DwarfTypes& types, Place place);

}  // namespace mi
