// Memory in which leaks cannot be told from what is in use.
#pragma once

#include "heap/names.h"

namespace mi {

struct HiddenLeaks {
    std::string sentence;
    uint64_t size = 0;  // the most that may be leaked there
};

// Whether a runtime keeps even its lost objects reachable, and does not declare them.
bool has_opaque_runtime(const Heap& heap);
std::vector<HiddenLeaks> opaque_runtimes(const Heap& heap);

// The mappings that the program has made and used, and that no root reaches.
Bits lost_mappings(const Heap& heap);
// A sentence on some of those; nothing if there are none.
std::optional<HiddenLeaks> describe_lost(const Heap& heap, Names& names, const Bits& mappings);

}  // namespace mi
