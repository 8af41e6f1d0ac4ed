// Holds a snapshot back until the registered runtimes have prepared for it, or have had their time. For the
// thread that is serving.
#pragma once

namespace mi::control {

// The signal's value when a runtime's time is up.
inline constexpr int patience_timer = 2;

// The first call of a round asks them. After a false result, a signal brings the next call.
// `hurried`: the program is about to exit or exec.
bool are_runtimes_prepared(bool hurried);

// After the copy is made, or has failed.
void end_preparation();

// A child of fork has no timers.
void forget_preparation();

}  // namespace mi::control
