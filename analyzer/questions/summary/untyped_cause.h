#pragma once

#include "heap/names.h"

namespace mi {

// The typed field that leads to the most untyped bytes, such as "Arena.blocks[…]". A chain of untyped blocks
// counts for the field that leads to its first. Empty if no field accounts for a quarter of the untyped
// bytes.
std::string field_before_untyped(Heap& heap, Names& names);

// A sentence about the debug information that cannot be read or has no types, which names the file and the
// cause. It is empty if there is none that could explain the untyped bytes.
std::string fault_behind_untyped(Heap& heap, Names& names);

}  // namespace mi
