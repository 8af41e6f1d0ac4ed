#pragma once

#include "questions/waste/tally.h"

namespace mi {

// For each declared type that refers to boxed values, finds what storing the values inline would save. A box
// counts only if no other type refers to it, which leaves out cached and other shared boxes.
void find_runtime_boxing(const Heap& heap, WasteTally& tally);

}  // namespace mi
