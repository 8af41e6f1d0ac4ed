// MI_SIGNAL. The kernel always has our handler for it, and the program sees only the one that it has set.
#pragma once

#include <csignal>

#include "system/kernel.h"

namespace mi::control {

// At start-up.
void take_trigger_signal();

bool is_trigger_signal(int number);

// sigaction for that signal.
int set_programs_action(const struct sigaction* action, struct sigaction* previous);

// Ignoring a signal outlasts exec, but a handler does not.
bool program_ignores_trigger();

// The signals whose handlers run none of the program's code.
system::SignalSet own_signals();

}  // namespace mi::control
