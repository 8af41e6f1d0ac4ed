#include "outside/attach/filters.h"

#include <linux/capability.h>
#include <linux/close_range.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "arch/system/abi.h"
#include "outside/attach/permission.h"
#include "outside/attach/process_files.h"
#include "system/filter_program.h"
#include "system/text.h"

namespace mi::attach {
namespace {

using system::call;

// Before Linux 5.9, any number of them is "many". So is the strict mode.
constexpr uint64_t many = UINT64_MAX;

ino_t mount_namespace_of(pid_t process) {
    struct stat facts {};
    return stat(proc_path(process, "ns/mnt").c_str(), &facts) == 0 ? facts.st_ino : 0;
}

// Whether the process has only the filters of the container that we run in. A container runtime gives the
// same filter to its first process and to everything that it later starts there. So a process with no more
// filters than those has added none.
bool shares_container(pid_t process, uint64_t count) {
    const ino_t own = mount_namespace_of(getpid());
    return count != many && filter_count(getpid()) == count && filter_count(1) == count && own != 0 &&
           mount_namespace_of(process) == own;
}

// Tries, in a child of ours, each system call that we might inject.
bool survives_own_filters() {
    const pid_t child = fork();
    if (child == 0) {
        const long copy = call(SYS_clone, CLONE_FILES);
        if (copy == 0) system::exit_process(0);
        call(SYS_munmap, system::map_pages(system::page_size), system::page_size);
        call(SYS_prctl, PR_SET_NAME, "mi-snapshot");
        call(SYS_close_range, 0, UINT32_MAX, CLOSE_RANGE_UNSHARE);
        const bool all_work = call(SYS_wait4, copy, nullptr, __WALL, nullptr) == copy &&
                              call(SYS_restart_syscall) == -EINTR && call(SYS_poll, nullptr, 0, 0) == 0 &&
                              call(SYS_fstat, -1, nullptr) == -EBADF;
        system::exit_process(copy > 0 && all_work ? 0 : 1);
    }
    int status = 1;
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

}  // namespace

uint64_t filter_count(pid_t thread) {
    const std::string status = read_thread_file(thread, "status");
    if (system::leading_number(system::status_field(status, "Seccomp")) == 0) return 0;
    const uint64_t count = system::leading_number(system::status_field(status, "Seccomp_filters"));
    return count != 0 ? count : many;
}

Filters examine_filters(pid_t process) {
    uint64_t most = 0;
    for (const pid_t thread : list_proc(process, "task")) most = std::max(most, filter_count(thread));
    return {most, most == 0 || (shares_container(process, most) && survives_own_filters()),
            has_capability(CAP_SYS_ADMIN) && filter_count(getpid()) == 0};
}

bool filters_allow(pid_t thread, const waits::Call& wanted, uintptr_t site) {
    if (filter_count(thread) == 0) return true;
    seccomp_data data{static_cast<int>(wanted.number), system::seccomp_architecture, site, {}};
    std::ranges::copy(wanted.arguments, data.args);
    std::vector<sock_filter> program(BPF_MAXINSNS);
    for (long index = 0;; index++) {
        const long length = call(SYS_ptrace, PTRACE_SECCOMP_GET_FILTER, thread, index, program.data());
        if (length < 0) return length == -ENOENT && index > 0;
        const uint32_t action =
            system::run_filter({program.data(), static_cast<size_t>(length)}, data) & SECCOMP_RET_ACTION_FULL;
        if (action != SECCOMP_RET_ALLOW && action != SECCOMP_RET_LOG) return false;
    }
}

}  // namespace mi::attach
