// Reads what the kernel holds for the program: words that it hands back with an event, such as epoll data and
// timer values, and files that live in memory. Such a word may be the only pointer to a block.
#pragma once

#include "freeze/frozen_process.h"
#include "system/file.h"

namespace mi::freeze {

// The values of its POSIX timers. `id` is the process's in /proc.
void read_timer_values(pid_t id, FrozenProcess& process);

// `info` is an epoll set's file in /proc/PID/fdinfo.
void add_epoll_data(const system::File& info, FrozenProcess& process);

// Whether enough bytes for a pointer may wait there.
bool pipe_may_have_pointer(int pipe);
bool socket_may_have_pointer(int socket);

// Records the data words of the process's epoll sets, whether a pipe or socket to itself may hold a pointer,
// and its open files that live in memory. For the copy, before it closes its descriptors.
void read_descriptors(FrozenProcess& process);

}  // namespace mi::freeze
