// The processes of a container see the same shortage of memory at the same time, and what is left may do for
// only one snapshot. So their copies take turns, by a lock on the one file that they share and nobody else
// locks: this library's.
#pragma once

#include "system/file.h"

namespace mi::control {

// For the copy, while it has one thread. The turn lasts while the file is open. Where there is no way to
// lock, it does not wait.
system::File await_turn();

}  // namespace mi::control
