#include "support/large_pages.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>

namespace mi {

// Whole pages, so that a block with a mapping of its own stays one mapping, which realloc can move.
void prefer_large_pages(void* block, size_t size) {
    constexpr size_t worth_it = size_t{8} << 20;
    if (size < worth_it) return;
    const size_t before = reinterpret_cast<uintptr_t>(block) % getpagesize();
    madvise(static_cast<char*>(block) - before, before + size + 2 * sizeof(size_t), MADV_HUGEPAGE);
}

}  // namespace mi
