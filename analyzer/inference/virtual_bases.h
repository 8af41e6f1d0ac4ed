#pragma once

#include "symbols/types/types.h"

namespace mi {

bool has_vtable(Types& types, TypeId type, int depth = 0);

// Where the part of a class ends that it has as a base of another: without its virtual bases and its padding.
uint64_t end_as_base(Types& types, TypeId type, int depth = 0);

// The virtual bases that take room in an object of just this class, as plain bases with their offsets. Empty
// if one of them is not described.
std::vector<Field> placed_virtual_bases(Types& types, TypeId type);

}  // namespace mi
