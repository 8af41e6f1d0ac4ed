// MI_AT_LIMIT: a snapshot when memory is about to run out, and one when an allocation has failed.
#pragma once

#include <cstdint>

namespace mi::control {

// At start-up.
void start_limit_watch();
// In the child of a fork. The child takes no snapshot for a shortage that its parent has already seen, unless
// its own heap grows.
void restart_limit_watch();

// Both schedule a check of the limit: the first at each tick of the timer, the second when the heap has grown
// enough since the last check.
void want_look_at_limit();
void note_heap_size_for_limit(int64_t size);

// For the thread that takes snapshots, while no copy is running.
void look_at_limit_if_due();

}  // namespace mi::control
