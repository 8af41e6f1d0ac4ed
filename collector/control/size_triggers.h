// Triggers that depend on the heap's size: MI_GROWTH, MI_AT_PEAK, and the checks for MI_AT_LIMIT.
#pragma once

namespace mi::control {

// At start-up.
void watch_heap_size();
// In the child of a fork. The inherited heap is the baseline, and only a larger heap counts as the child's
// peak.
void restart_size_triggers();
// For a program that ends without having freed its memory.
void want_peak_snapshot_at_exit();

}  // namespace mi::control
