// Fork handlers. A child keeps the declared objects, since it keeps their memory. But its peers see it as a
// different process, so it loses the process name, the counted calls, and the runtimes of other threads.
#pragma once

namespace mi::declared {

// Must run before any other lock is taken, since the tables map memory while they are locked.
void before_fork();
// After every other lock is released.
void after_fork_in_parent();
void after_fork_in_child();

}  // namespace mi::declared
