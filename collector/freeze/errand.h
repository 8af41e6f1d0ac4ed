// For work that opens files while the program's threads run. They could close such a descriptor, or find its
// number taken.
#pragma once

namespace mi::freeze {

// Runs `work` in a short-lived process that shares the memory and has descriptors of its own, and waits for
// it. For one thread at a time, with all signals blocked. A call may fail to run it.
void run_errand(void (*work)());

}  // namespace mi::freeze
