#include "system/allowance.h"

#include <sys/mman.h>
#include <sys/resource.h>

#include <bit>

#include "system/file.h"
#include "system/seccomp.h"
#include "system/text.h"
#include "system/workers.h"

namespace mi::system {
namespace {

constexpr size_t unlimited = SIZE_MAX;

// 0 for a missing file or word, and for "max" and "-1", which mean no limit.
uint64_t number_in(const Path& group, std::string_view file, int skipped_words = 0) {
    char buffer[64];
    std::string_view text = File::open(Path(group, "/", file).c_str()).read(buffer);
    for (; skipped_words > 0; skipped_words--) take_until(text, ' ');
    return leading_number(text);
}

size_t within_quota(uint64_t quota, uint64_t period) {
    return quota != 0 && period != 0 ? quota / period / 2 : unlimited;
}

size_t within_group(const Path& group) {
    const uint64_t most_tasks = number_in(group, "pids.max");
    const uint64_t tasks_left = most_tasks - std::min(most_tasks, number_in(group, "pids.current"));
    return std::min(
        {most_tasks != 0 ? 1 + tasks_left / 4 : unlimited,
         within_quota(number_in(group, "cpu.max"), number_in(group, "cpu.max", 1)),
         within_quota(number_in(group, "cpu.cfs_quota_us"), number_in(group, "cpu.cfs_period_us"))});
}

size_t processors_in_affinity_mask() {
    uint64_t mask[128] = {};
    call(SYS_sched_getaffinity, 0, sizeof mask, mask);
    size_t count = 0;
    for (const uint64_t word : mask) count += std::popcount(word);
    return count;
}

// How many tasks the user has already is not known, so this takes only a sliver.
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
                                         threads_within_cgroups(membership, "/sys/fs/cgroup")}));
}

// A filter may kill only the thread that breaks it, and the others would wait for that one for ever. So this
// also tries mprotect, the one call that a worker can be the first to make.
bool try_workers() {
    return within_all_limits() > 1 && call(SYS_mprotect, nullptr, 0, PROT_READ) == 0 && try_one_worker();
}

}  // namespace

size_t threads_within_cgroups(std::string_view membership, std::string_view mount) {
    size_t threads = unlimited;
    while (!membership.empty()) {
        std::string_view path = take_until(membership, '\n');
        take_until(path, ':');
        // Version 1 has a folder for each list of controllers. In version 2 the list is empty.
        const std::string_view controllers = take_until(path, ':');
        for (;; path = {path.data(), path.rfind('/')}) {
            threads = std::min(threads, within_group(Path(mount, "/", controllers, path)));
            if (!path.starts_with('/')) break;
        }
    }
    return std::max<size_t>(threads, 1);
}

size_t affordable_threads() { return filter_allows(try_workers) ? within_all_limits() : 1; }

}  // namespace mi::system
