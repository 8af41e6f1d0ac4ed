// A holder is a set of roots, and is named after them.
#pragma once

#include "heap/names.h"

namespace mi {

// A holder's name lists at most this many of its roots.
inline constexpr size_t most_named_roots = 3;

// The holder's first `most` roots.
std::vector<Node> roots_of(Heap& heap, uint32_t holder, size_t most);
size_t root_count_of(Heap& heap, uint32_t holder);

// "g_cache", "g_left + g_right" or "server + a + 12 more".
std::string holder_name(Heap& heap, Names& names, uint32_t holder);

}  // namespace mi
