// Follows chunks from one to the next by their sizes, and finds the chain again after a damaged header.
#pragma once

#include "outside/glibc_heap/chunk.h"
#include "outside/glibc_heap/heap_image.h"

namespace mi::glibc_heap {

class ChunkChain {
public:
    enum class Ending : uint8_t { top, fenceposts, damage };
    struct End {
        Ending ending;
        // The top chunk, the first fencepost, or the first chunk that cannot be trusted.
        uintptr_t at;
    };

    // No chunk lies outside `bounds`, which must be part of an extent.
    ChunkChain(const HeapImage& image, Range bounds, uintptr_t top, bool is_main_arena)
        : image_(image),
          bounds_(bounds),
          top_(top % chunk_alignment == 0 && bounds.contains(top) ? top : 0),
          is_main_arena_(is_main_arena) {}

    // Appends the blocks of the chunks in use. A chunk counts only if the next header is sound too, since
    // either of the two may be the one that was overwritten.
    End follow(uintptr_t first, system::ScratchVector<Range>& blocks) const;

    // Whether a run of chunks could start here.
    bool is_convincing(uintptr_t chunk) const;

    // The first such place from `address` on, or the end of the bounds.
    uintptr_t find_start(uintptr_t address) const;

    uintptr_t end_of_fenceposts(uintptr_t first) const;

private:
    using Reader = uintptr_t (HeapImage::*)(uintptr_t) const;

    bool is_last(uintptr_t chunk, SizeField field) const;
    bool is_sound(uintptr_t chunk, SizeField field) const;
    // Whether the header after a chunk is sound, and agrees with that chunk's.
    bool is_sound_successor(uintptr_t chunk, SizeField field, SizeField next, Reader read) const;

    const HeapImage& image_;
    Range bounds_;
    uintptr_t top_;  // 0 if it lies elsewhere
    bool is_main_arena_;
};

}  // namespace mi::glibc_heap
