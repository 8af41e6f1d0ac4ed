// Finds the chunks that the program has freed, but that glibc keeps marked as in use: those in the threads'
// caches and in the arenas' fast bins.
#pragma once

#include "outside/glibc_heap/heap_walk.h"

namespace mi::glibc_heap {

enum class Use : uint8_t { program, thread_cache, fast_bin, cache_table };

struct Uses {
    std::vector<Use> of_block;
    uint64_t broken_lists = 0;
};

// `thread_locals` are libc's thread-local data in each thread. They must be readable.
Uses find_uses(const HeapImage& image, const HeapWalk& walk, std::span<const Range> thread_locals);

}  // namespace mi::glibc_heap
