// What the kernel keeps for the program: words that it hands back with an event, each of which may be the
// only pointer to a block, and files that lie in memory.
#pragma once

#include "freeze/frozen_process.h"

namespace mi::freeze {

// The values of its POSIX timers.
void read_timer_values(FrozenProcess& process);

// The data of all that its epoll sets watch, whether data waits in its pipes, and its open files in memory.
// For the copy, while that still has the descriptors.
void read_descriptors(FrozenProcess& process);

}  // namespace mi::freeze
