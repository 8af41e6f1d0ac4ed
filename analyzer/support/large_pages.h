#pragma once

#include <cstddef>

namespace mi {

// Arrays with an entry for each object are reached at random, and filled once. Both are slow with small
// pages.
void prefer_large_pages(void* block, size_t size);

}  // namespace mi
