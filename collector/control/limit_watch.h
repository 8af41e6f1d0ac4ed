// MI_AT_LIMIT: a snapshot when memory is about to run out, and one when an allocation has failed.
#pragma once

#include <cstdint>

namespace mi::control {

// At start-up.
void start_limit_watch();
// A child takes none for a shortage that its parent has already seen, unless its own heap grows.
void restart_limit_watch();

// Both make a look due: the first at each tick of the timer, the second if the heap has come nearer the
// limit.
void want_look_at_limit();
void note_heap_size_for_limit(int64_t size);

// For the thread that is serving, while there is no copy.
void look_at_limit_if_due();

}  // namespace mi::control
