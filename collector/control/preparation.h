// Delays a snapshot until the registered runtimes have prepared for it or have timed out. Only for the thread
// that takes the snapshot.
#pragma once

namespace mi::control {

// The signal's value when a runtime's time is up.
inline constexpr int patience_timer = 2;

// The first call for a snapshot asks the runtimes to prepare. If the result is false, a later signal leads to
// another call. `hurried` means that the program is about to exit or exec.
bool are_runtimes_prepared(bool hurried);

// After the copy is made, or has failed.
void end_preparation();

// A child of fork has no timers.
void forget_preparation();

}  // namespace mi::control
