// The timer of MI_EVERY and MI_AT_LIMIT, whose ticks come as the control signal.
#pragma once

namespace mi::control {

// A child does not inherit it.
void start_timer();
void stop_timer();

// For each tick: whether MI_EVERY's interval has passed.
bool has_interval_passed();

// Pause the ticks while a snapshot is in progress. A tick would start no snapshot then, and could race with
// the snapshot's other signals; see waits/idle_wake_ups.h.
void skip_ticks();
void resume_ticks();

}  // namespace mi::control
