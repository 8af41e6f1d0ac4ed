// Watches the heap's size for MI_GROWTH. Threads count on their own and add to the total in batches, so the
// total may lag by a 64th of the step, or 256 KiB if that is less, for each thread.
#pragma once

#include <cstdint>

namespace mi::ledger::growth {

// At start-up. `notify` is called inside the allocation that takes the heap past the next mark.
void watch(uint64_t step, void (*notify)());

// In a new child process: the next mark is a step above the heap that it inherited.
void start_over();

inline constinit bool watched = false;
void count(int64_t change);

}  // namespace mi::ledger::growth
