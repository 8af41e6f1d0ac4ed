#pragma once

#include "heap/names.h"

namespace mi {

// The field where types end for the most bytes, such as "Arena.blocks[…]". Untyped blocks count for the field
// that leads to the first of them. It is empty if no such field accounts for a quarter of the untyped bytes.
std::string field_before_untyped(Heap& heap, Names& names);

// A sentence about the debug information that cannot be read or has no types, which names the file and the
// cause. It is empty if there is none that could explain the untyped bytes.
std::string fault_behind_untyped(Heap& heap, Names& names);

}  // namespace mi
