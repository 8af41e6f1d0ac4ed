// MI_EVERY's timer, whose ticks come as the control signal.
#pragma once

namespace mi::control {

// A child does not inherit it.
void start_timer();
void stop_timer();

// For the time of a snapshot. A tick would take none then, and could race with the snapshot's other signals;
// see waits/idle_wake_ups.h.
void skip_ticks();
void resume_ticks();

}  // namespace mi::control
