// A child of fork keeps the declared objects, as it keeps their memory. It is another process to its peers,
// so it loses the name, the calls, and the runtimes of other threads.
#pragma once

namespace mi::declared {

// Before every other lock, since the tables map memory while they are locked.
void before_fork();
// After every other lock is released.
void after_fork_in_parent();
void after_fork_in_child();

}  // namespace mi::declared
