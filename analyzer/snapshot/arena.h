// The state of glibc's malloc, in a snapshot of an attached process or a core; see docs/snapshot-format.md.
#pragma once

#include <cstdint>

namespace mi {

struct Arena {
    uint64_t threads = 0;
    // These four divide the bytes of its chunks, without overlap.
    uint64_t used = 0;
    uint64_t cached = 0;
    uint64_t free = 0;  // and resident
    uint64_t returned = 0;

    uint64_t trimmable = 0;
    uint64_t top = 0;  // the part of `free` that lies after its last block
    bool is_main = false;
};

// Each is 0 if it is unknown, or not set.
struct MallocSettings {
    uint64_t mmap_threshold = 0;
    uint64_t trim_threshold = 0;
    uint64_t arena_max = 0;
};

}  // namespace mi
