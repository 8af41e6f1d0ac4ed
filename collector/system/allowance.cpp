#include "system/allowance.h"

#include <sys/mman.h>
#include <sys/resource.h>

#include <bit>

#include "system/cgroups.h"
#include "system/seccomp.h"
#include "system/workers.h"

namespace mi::system {
namespace {

constexpr size_t unlimited = SIZE_MAX;

size_t within_quota(std::optional<uint64_t> quota, std::optional<uint64_t> period) {
    return quota && period.value_or(0) != 0 ? *quota / *period / 2 : unlimited;
}

size_t within_group(const Path& group) {
    const auto most_tasks = number_in(group, "pids.max");
    const uint64_t tasks = number_in(group, "pids.current").value_or(0);
    return std::min(
        {most_tasks ? 1 + (*most_tasks - std::min(*most_tasks, tasks)) / 4 : unlimited,
         within_quota(number_in(group, "cpu.max"), number_in(group, "cpu.max", 1)),
         within_quota(number_in(group, "cpu.cfs_quota_us"), number_in(group, "cpu.cfs_period_us"))});
}

// We cannot tell how many tasks the user already has, so we take only a small fraction of RLIMIT_NPROC.
size_t within_task_limit() {
    constexpr size_t sliver = 128;
    rlimit limit{};
    call(SYS_prlimit64, 0, RLIMIT_NPROC, nullptr, &limit);
    return limit.rlim_cur / sliver;
}

size_t within_all_limits() {
    char buffer[8192];
    const std::string_view membership = File::open("/proc/self/cgroup").read(buffer);
    return std::max<size_t>(1, std::min({processors_in_affinity_mask(), within_task_limit(),
                                         threads_within_cgroups(membership, cgroup_mount)}));
}

// Tests whether a seccomp filter lets workers run. A filter may kill only the offending thread, and the
// others would then wait for it forever. So this also tries mprotect, the only call that a worker may make
// before the main thread has.
bool try_workers() {
    return within_all_limits() > 1 && call(SYS_mprotect, nullptr, 0, PROT_READ) == 0 && try_one_worker();
}

}  // namespace

size_t processors_in_affinity_mask() {
    uint64_t mask[128] = {};
    call(SYS_sched_getaffinity, 0, sizeof mask, mask);
    size_t count = 0;
    for (const uint64_t word : mask) count += std::popcount(word);
    return std::max<size_t>(count, 1);
}

size_t threads_within_cgroups(std::string_view membership, std::string_view mount) {
    size_t threads = unlimited;
    for_each_cgroup(membership, mount, [&threads](std::string_view controllers, const Path& group) {
        const auto has = [controllers](const char* name) {
            return controllers.find(name) != std::string_view::npos;
        };
        if (controllers.empty() || has("cpu") || has("pids"))
            threads = std::min(threads, within_group(group));
    });
    return std::max<size_t>(threads, 1);
}

size_t affordable_threads() { return filter_allows(try_workers) ? within_all_limits() : 1; }

}  // namespace mi::system
