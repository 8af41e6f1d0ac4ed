// The free memory that glibc keeps, why it keeps it, and what would return it.
#pragma once

#include "heap/names.h"

namespace mi {

Arena sum_of(std::span<const Arena> arenas);

// What the program has freed, and is still in memory.
inline uint64_t kept_by(const Arena& arena) { return arena.free + arena.cached; }

// For a snapshot from outside.
std::vector<std::string> explain_fragmentation(const Heap& heap, Names& names);

}  // namespace mi
