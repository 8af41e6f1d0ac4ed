#include "system/headroom.h"

#include "system/cgroups.h"
#include "system/proc_maps.h"

namespace mi::system {
namespace {

// The files of the memory controller.
struct Names {
    std::string_view limit, usage, statistic_prefix;
};
constexpr Names version_1{"memory.limit_in_bytes", "memory.usage_in_bytes", "total_"};
constexpr Names version_2{"memory.max", "memory.current", ""};

uint64_t left_of(uint64_t limit, uint64_t usage) { return limit - std::min(limit, usage); }

uint64_t left_in(const Path& group, std::string_view limit, std::string_view usage) {
    const auto most = number_in(group, limit);
    return most ? left_of(*most, number_in(group, usage).value_or(0)) : UINT64_MAX;
}

// Files in tmpfs are on the lists of anonymous memory, and so are rightly left out.
uint64_t page_cache_of(const Path& group, std::string_view prefix) {
    char buffer[4096];
    uint64_t bytes = 0;
    for (std::string_view text = File::open(Path(group, "/memory.stat").c_str()).read(buffer);
         !text.empty();) {
        std::string_view line = take_until(text, '\n'), name = take_until(line, ' ');
        if (!name.starts_with(prefix)) continue;
        name.remove_prefix(prefix.size());
        if (name == "active_file" || name == "inactive_file") bytes += leading_number(line);
    }
    return bytes;
}

}  // namespace

Headroom headroom_within(std::string_view meminfo, std::string_view membership, std::string_view mount) {
    Headroom tightest;
    uint64_t swap = status_bytes(meminfo, "SwapFree");
    if (const uint64_t total = status_bytes(meminfo, "MemTotal"))
        tightest = {status_bytes(meminfo, "MemAvailable") + swap, total};
    const uint64_t machine = tightest.limit;

    for_each_cgroup(membership, mount, [&](std::string_view controllers, const Path& group) {
        if (!controllers.empty() && controllers.find("memory") == std::string_view::npos) return;
        const Names& names = controllers.empty() ? version_2 : version_1;
        if (swap != 0) {
            swap = std::min(swap, left_in(group, "memory.swap.max", "memory.swap.current"));
            if (number_in(group, "memory.swappiness") == 0) swap = 0;
        }
        const uint64_t limit = number_in(group, names.limit).value_or(UINT64_MAX);
        if (limit >= machine) return;
        // Version 1 limits memory and swap together.
        const uint64_t unused =
            std::min(left_of(limit, number_in(group, names.usage).value_or(0)) + swap,
                     left_in(group, "memory.memsw.limit_in_bytes", "memory.memsw.usage_in_bytes"));
        const uint64_t free = unused + page_cache_of(group, names.statistic_prefix);
        if (free < tightest.free) tightest = {free, limit, true};
    });
    return tightest;
}

Headroom measure_headroom() {
    char meminfo[1024], membership[4096];
    return headroom_within(File::open("/proc/meminfo").read(meminfo),
                           File::open("/proc/self/cgroup").read(membership), cgroup_mount);
}

}  // namespace mi::system
