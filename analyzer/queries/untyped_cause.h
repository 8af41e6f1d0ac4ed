#pragma once

#include "heap/names.h"

namespace mi {

// The field where types end for the most bytes, such as "Arena.blocks[…]". Untyped blocks count for the field
// that leads to the first of them. It is empty if no such field accounts for a quarter of the untyped bytes.
std::string field_before_untyped(Heap& heap, Names& names);

}  // namespace mi
