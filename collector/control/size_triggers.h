// The snapshots that the heap's size asks for: MI_GROWTH, MI_AT_PEAK, and the looks of MI_AT_LIMIT.
#pragma once

namespace mi::control {

// At start-up.
void watch_heap_size();
// In a new child process, which starts from the heap that it has inherited. Only a higher one is its peak.
void restart_size_triggers();
// For a program that ends without having freed its memory.
void want_peak_snapshot_at_exit();

}  // namespace mi::control
