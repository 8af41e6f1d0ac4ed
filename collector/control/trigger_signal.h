// MI_SIGNAL. The kernel always has our handler for it, and the program sees only the one that it has set.
#pragma once

#include <csignal>

namespace mi::control {

// At start-up.
void take_trigger_signal();

// After this it is an ordinary signal. It is ignored unless the program has a handler, so that a request for
// a snapshot does not end the program.
void give_trigger_back();

bool is_trigger_signal(int number);

// sigaction for that signal.
int set_programs_action(const struct sigaction* action, struct sigaction* previous);

// Lives while the program starts another. That one inherits an ignored signal but no handler, so if the
// program ignores the trigger, the kernel is told to ignore it too.
class IgnoredTrigger {
public:
    IgnoredTrigger();
    ~IgnoredTrigger();
    IgnoredTrigger(const IgnoredTrigger&) = delete;
    IgnoredTrigger& operator=(const IgnoredTrigger&) = delete;

private:
    bool is_active_, is_counted_;
};

// The child does not have the threads that were starting programs.
void reset_trigger_after_fork();

}  // namespace mi::control
