#pragma once

#include "heap/heap.h"

namespace mi {

// The limits that a snapshot's gaps put on the answers, and the notes that tell the user about them.
struct Caveats {
    bool heap_visible = true;        // false if the profiler saw next to none of the heap
    bool heap_whole = true;          // false if another allocator serves blocks too
    bool leaks_certain = true;       // every block that no root reaches is really leaked
    bool leaks_complete = true;      // no other leak can be hiding among the reachable blocks
    bool has_stacks = true;          // false for a snapshot of an attached process or a core file
    std::vector<std::string> notes;  // whole sentences
    std::string privacy;             // a warning, if the snapshot has contents

    std::vector<std::string> all_notes() const;
};

Caveats find_caveats(const Heap& heap);

}  // namespace mi
