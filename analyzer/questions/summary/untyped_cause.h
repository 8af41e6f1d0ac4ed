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

// Of the classes whose size is unknown, the one that matters most, if its objects are a tenth of the heap or
// one of them retains that much. They may really be larger objects that start with such a member.
std::string weightiest_class_of_unknown_size(Heap& heap, Names& names, uint64_t heap_size);

}  // namespace mi
