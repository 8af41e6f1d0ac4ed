// Divides each arena's memory by what it is used for, and works out what malloc_trim(0) would return.
#pragma once

#include "format/records.h"
#include "outside/glibc_heap/caches.h"

namespace mi::glibc_heap {

// In the order of the walk's arenas.
std::vector<format::ArenaRecord> measure_arenas(const HeapImage& image, const HeapWalk& walk,
                                                const Uses& uses);

}  // namespace mi::glibc_heap
