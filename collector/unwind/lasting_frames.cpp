#include "unwind/lasting_frames.h"

namespace mi::unwind {

StackId LastingFrames::reserve(uint32_t count, StackId limit) {
    const uint32_t length = header_cells + count;
    if (end_.load(std::memory_order_relaxed) + length >= limit) return no_stack;
    const StackId first = end_.fetch_add(length, std::memory_order_relaxed);
    // A run is shorter than a chunk, so it touches at most two. The cell after the run must exist too, since
    // extend reads it.
    for (const StackId id : {first, first + length}) {
        if (cells_.provide(id) == nullptr || branches_.provide(id / cells_per_tree) == nullptr)
            return no_stack;
    }
    return first + header_cells;
}

}  // namespace mi::unwind
