// The signal that triggers a snapshot (MI_SIGNAL). Our handler stays installed in the kernel, while sigaction
// shows the program only the action that it has set.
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

// Create one while the program starts another program. An exec preserves an ignored signal but resets a
// handler. So if the program ignores the trigger, it is really ignored for this time, and the new program
// inherits that.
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
