// Finds glibc's arenas and settings. libc exports neither, and their layouts change between releases, so they
// are recognised by shape.
#pragma once

#include <optional>
#include <vector>

#include "outside/glibc_heap/heap_image.h"

namespace mi::glibc_heap {

struct Arena {
    Range state;      // its struct malloc_state
    Range fast_bins;  // empty from glibc 2.43 on
    uintptr_t top = 0;
    uint64_t threads = 0;
    uint64_t system_bytes = 0;
    bool is_contiguous = false;
};

// From struct malloc_par.
struct Parameters {
    uint64_t trim_threshold, mmap_threshold, arena_max;
    uint64_t mapped_bytes;
    uintptr_t first_break;
};

struct Arenas {
    std::vector<Arena> all;  // the main one first; none if malloc was never called
    bool is_list_broken = false;
    std::optional<Parameters> parameters;
};

// `libc_data` is libc's writable segment.
Arenas find_arenas(const HeapImage& image, Range libc_data);

// One of the mappings in which an arena other than the main one keeps its chunks.
struct ArenaHeap {
    Range chunks;
    Range whole;
};

// The newest first. A damaged link ends the list.
std::vector<ArenaHeap> heaps_of(const HeapImage& image, const Arena& arena);

}  // namespace mi::glibc_heap
