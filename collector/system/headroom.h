// How much more memory the process can take before the OOM killer comes.
#pragma once

#include <cstdint>
#include <string_view>

namespace mi::system {

// The memory that is free under the tightest limit. The page cache counts as free, since the kernel drops it
// first.
struct Headroom {
    uint64_t free = UINT64_MAX;
    uint64_t limit = UINT64_MAX;
    bool is_of_cgroup = false;
};

// It opens files, so it is for the helper and the copy. Maps no memory.
Headroom measure_headroom();

// From the text of /proc/meminfo and of /proc/self/cgroup, and the cgroups under `mount`.
Headroom headroom_within(std::string_view meminfo, std::string_view membership, std::string_view mount);

}  // namespace mi::system
