#pragma once

#include "heap/heap.h"

namespace mi {

// The analysed heap of the snapshot at `path`: from the cache, or else read, analysed and kept there. Nothing
// that is wrong with the cache makes this fail. `needs_holders`: the question will ask for them.
std::unique_ptr<Heap> open_heap(const std::string& path, const HeapOptions& options, bool needs_holders);

}  // namespace mi
