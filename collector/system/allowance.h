// How many threads the copy may run. It shares the program's limits: threads that used up a quota of CPU time
// would have the program throttled, and those that took the last task ids would make its forks fail.
#pragma once

#include <cstddef>
#include <string_view>

namespace mi::system {

// At least 1.
size_t processors_in_affinity_mask();

// At least 1, the caller. Maps no memory.
size_t affordable_threads();

// By the cgroups in `membership`, the text of /proc/self/cgroup, and their ancestors, under `mount`: half of
// a CPU quota, and a quarter of the tasks that are left.
size_t threads_within_cgroups(std::string_view membership, std::string_view mount);

}  // namespace mi::system
