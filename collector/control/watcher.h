// The copy is two processes that share their memory. The program's child only watches; its own child scans.
//
// The kernel adds a child's CPU time to its parent's account when the parent reaps it. The scanner is reaped
// by nobody, so its time does not show among that of the program's children. The watcher meanwhile looks at
// the memory that is left, and has the program stopped or ends the scan.
#pragma once

#include "control/copy.h"

namespace mi::control {

// Runs in the program's child. Returns its exit status: 0 if the outcome, good or bad, has been reported.
int watch_copy(Assignment& assignment);

}  // namespace mi::control
