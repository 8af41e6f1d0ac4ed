// Finds the blocks that are equal in size and contents, by a 128-bit hash under a random key.
//
// The table keeps 8 bytes for each distinct block: its id and 32 bits of its hash. Where those bits match,
// the earlier block is hashed again. That at most doubles the work, and saves storing every hash.
#pragma once

#include "scan/strings.h"

namespace mi::scan {

// For each block its group, from 1, or 0 if it has no equal.
const uint32_t* find_equal_groups(AddressSpace& space, const Objects& objects, const Strings& strings);

}  // namespace mi::scan
