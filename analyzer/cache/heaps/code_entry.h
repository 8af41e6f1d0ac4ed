// Keeps what machine code has told for the next snapshot of the same build. A function may call into any
// module, so the entry belongs to the whole list of modules, by their paths and build ids.
#pragma once

#include "cache/tables/cache_directory.h"
#include "heap/heap.h"

namespace mi {

class CodeEntry {
public:
    // Call this before the analysis. It gives the heap the stored answers, unless a file has changed.
    CodeEntry(const CacheDirectory& cache, Heap& heap, const SymbolPaths& paths);

    // Call this after the analysis. It does nothing unless the new answers were slow to find.
    void store() const;

private:
    void load();

    const CacheDirectory& cache_;
    Heap& heap_;
    const std::string name_;
    uint64_t stored_steps_ = 0;
};

}  // namespace mi
