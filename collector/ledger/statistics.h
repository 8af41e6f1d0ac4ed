// The heap's totals, for programs that ask their allocator.
#pragma once

#include <cstddef>

namespace mi::ledger {

struct HeapTotals {
    size_t in_use;     // slots, including the free ones in threads' caches
    size_t held;       // pages with such slots, and the trimmable ones
    size_t trimmable;  // free pages that are still resident
};

HeapTotals heap_totals();

// Returns the free slots that the calling thread has cached.
void flush_thread_cache();

}  // namespace mi::ledger
