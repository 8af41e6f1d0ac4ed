// What containers and smart pointers hold and do not use. Each saving is what the named change frees.
#pragma once

#include "questions/waste/tally.h"

namespace mi {

// Destroyed objects that weak pointers keep, and the elements that a cleared message keeps. They are marked
// as gone.
void find_dead_objects(Heap& heap, WasteTally& tally);

// In buffers, hash tables and deques.
void find_unused_room(const Heap& heap, std::span<const Node> blocks, WasteTally& tally);

}  // namespace mi
