#pragma once

#include "heap/heap.h"

namespace mi {

// Marks the scanned words that declarations show to be no owners.
void add_borrows_near_declared(const Heap& heap, Reasons& reasons);

}  // namespace mi
