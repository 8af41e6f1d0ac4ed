#pragma once

#include "heap/heap.h"

namespace mi {

// How far a snapshot's gaps limit what can be said.
struct Caveats {
    bool heap_visible = true;
    bool heap_whole = true;          // false if another allocator serves blocks too
    bool leaks_certain = true;       // what no root reaches is leaked
    bool leaks_complete = true;      // and nothing else may be
    bool has_stacks = true;          // false for a snapshot from outside
    std::vector<std::string> notes;  // whole sentences
    std::string privacy;             // a sentence, if the snapshot has contents

    std::vector<std::string> all_notes() const;
};

Caveats find_caveats(const Heap& heap);

}  // namespace mi
