// MADV_DONTFORK leaves holes in the copy, and anything that the copy maps could land in one.
#pragma once

#include "freeze/frozen_process.h"

namespace mi::freeze {

// Before the copy maps anything. It fills them with zeroes that are read-only, where the program may write.
void fill_holes(const FrozenProcess& process);

// By the area's position in the program's maps.
bool was_hole(size_t area);

}  // namespace mi::freeze
