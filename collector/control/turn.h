// The processes of a container see the same shortage of memory at the same time, and what is left may do for
// only one snapshot. So their copies take turns, by a lock on a file in the snapshots' directory.
#pragma once

#include "system/file.h"

namespace mi::control {

// For the copy, while it has one thread. Where there is no way to lock, it does not wait.
class Turn {
public:
    Turn();
    ~Turn();
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;

private:
    system::File directory_, lock_;
};

}  // namespace mi::control
