// Makes the copies of several processes take turns. The processes of a container all see a shortage of memory
// at the same time, and what is left may be enough for only one snapshot. The turn is a flock on libmi.so,
// the one file that they all share and that nobody else locks.
#pragma once

#include "system/file.h"

namespace mi::control {

// For the copy, while it has one thread. The turn lasts while the file is open. Where there is no way to
// lock, it does not wait.
system::File await_turn();

}  // namespace mi::control
