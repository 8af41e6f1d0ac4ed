#pragma once

#include "symbols/types/types.h"

namespace mi {

bool has_vtable(Types& types, TypeId type, int depth = 0);

// The size that a class takes up as a base of another: without its virtual bases and its tail padding.
uint64_t end_as_base(Types& types, TypeId type, int depth = 0);

// The virtual bases that take up room in an object whose most derived class is `type`, as plain bases with
// their offsets. Empty if DWARF does not describe one of the bases.
std::vector<Field> placed_virtual_bases(Types& types, TypeId type);

}  // namespace mi
