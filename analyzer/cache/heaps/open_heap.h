#pragma once

#include "heap/heap.h"

namespace mi {

// Loads the analysed heap of the snapshot at `path` from the cache, or else reads, analyses and caches it. A
// problem with the cache never makes this fail. Set `needs_holders` if the question will call
// Heap::holders().
std::unique_ptr<Heap> open_heap(const std::string& path, const HeapOptions& options, bool needs_holders);

}  // namespace mi
