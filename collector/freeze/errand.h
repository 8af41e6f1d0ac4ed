// Runs work that opens files while the program's threads are running. In the program's own descriptor table,
// those threads could close our descriptor, or find that a number they expect is taken.
#pragma once

namespace mi::freeze {

// Runs `work` in a short-lived process that shares the memory and has descriptors of its own, and waits for
// it. For one thread at a time, with all signals blocked. A call may fail to run it.
void run_errand(void (*work)());

}  // namespace mi::freeze
