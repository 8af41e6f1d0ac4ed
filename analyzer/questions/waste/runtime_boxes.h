#pragma once

#include "questions/waste/tally.h"

namespace mi {

// For each declared type that holds boxes, what holding their values would save. A box counts if only that
// type refers to it, so cached and other shared boxes do not.
void find_runtime_boxing(const Heap& heap, WasteTally& tally);

}  // namespace mi
