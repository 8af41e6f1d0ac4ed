// A large block has a mapping of its own, with a chunk's header at the start.
#pragma once

#include <optional>

#include "outside/glibc_heap/heap_image.h"

namespace mi::glibc_heap {

struct MappedChunk {
    Range mapping, block;
};

// The one that starts where `room` does, at a page, and fits in it.
std::optional<MappedChunk> mapped_chunk_in(const HeapImage& image, Range room);

}  // namespace mi::glibc_heap
