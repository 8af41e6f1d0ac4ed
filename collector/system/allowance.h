// Decides how many threads the copy (the forked process that writes a snapshot) may run. The copy shares the
// program's limits: using up the CPU quota would throttle the program, and taking the last task ids would
// make the program's forks fail.
#pragma once

#include <cstddef>
#include <string_view>

namespace mi::system {

// At least 1.
size_t processors_in_affinity_mask();

// The count includes the calling thread, so it is at least 1. Maps no memory.
size_t affordable_threads();

// The number of threads that fit in half of the CPU quota and a quarter of the remaining tasks. It considers
// each cgroup in `membership`, the text of /proc/self/cgroup, and its ancestors under `mount`.
size_t threads_within_cgroups(std::string_view membership, std::string_view mount);

}  // namespace mi::system
