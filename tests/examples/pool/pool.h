// A pool allocator for one thread, which declares its pieces to Memory Inspector.
#pragma once

#include <mi/hooks.h>

// The piece is zeroed. Null without memory.
void* pool_allocate(size_t size, mi_hook_tag type);
// `size` is the one that it was allocated with.
void pool_free(void* piece, size_t size);
