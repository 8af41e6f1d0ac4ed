// The copy consists of two processes that share their memory: the watcher, which is the program's child, and
// the scanner, which is the watcher's child.
//
// The kernel adds a child's CPU time to its parent's account when the parent reaps it. Nobody reaps the
// scanner, so its time does not show up among that of the program's children. The watcher monitors the free
// memory, and if that runs low, has the program stopped or kills the scanner.
#pragma once

#include "control/copy.h"

namespace mi::control {

// Runs in the program's child. Returns its exit status: 0 if the outcome, good or bad, has been reported.
int watch_copy(Assignment& assignment);

}  // namespace mi::control
