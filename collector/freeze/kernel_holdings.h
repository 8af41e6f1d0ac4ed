// What the kernel keeps for the program: words that it hands back with an event, each of which may be the
// only pointer to a block, and files that lie in memory.
#pragma once

#include "freeze/frozen_process.h"
#include "system/file.h"

namespace mi::freeze {

// The values of its POSIX timers. `id` is the process's in /proc.
void read_timer_values(pid_t id, FrozenProcess& process);

// `info` is an epoll set's file in /proc/PID/fdinfo.
void add_epoll_data(const system::File& info, FrozenProcess& process);

bool may_have_pointer(int pipe);

// The data of all that its epoll sets watch, whether data waits in its pipes, and its open files in memory.
// For the copy, while that still has the descriptors.
void read_descriptors(FrozenProcess& process);

}  // namespace mi::freeze
