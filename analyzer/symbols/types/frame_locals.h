#pragma once

#include "symbols/types/dwarf_types.h"
#include "symbols/types/types.h"

namespace mi {

// The variables that are in scope in the thread's frames, and that lie on its stack or in registers whose
// values are known. Outer frames come first. Small variables without a location are added to `unplaced`.
std::vector<Local> find_locals(DwarfTypes& types, ThreadId thread, std::vector<UnplacedLocal>& unplaced);

}  // namespace mi
