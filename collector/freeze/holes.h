// Areas marked MADV_DONTFORK are missing from the copy. A new mapping of the copy's could land in such a
// hole, and be mistaken for the program's memory.
#pragma once

#include "freeze/frozen_process.h"

namespace mi::freeze {

// Fills the holes of writable areas and file mappings with read-only zeroes. Call it before the copy maps
// anything.
void fill_holes(const FrozenProcess& process);

// By the area's position in the program's maps.
bool was_hole(size_t area);

}  // namespace mi::freeze
