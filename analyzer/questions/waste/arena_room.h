#pragma once

#include "questions/waste/tally.h"

namespace mi {

// The spare room of Protocol Buffers' arenas and of the std::pmr resources.
void find_arena_room(const Heap& heap, Names& names, WasteTally& tally);

}  // namespace mi
