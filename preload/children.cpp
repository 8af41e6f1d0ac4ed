// Interposers that hide the profiler's child processes from the program's waits and resource usage.
#include "freeze/own_children.h"
#include "libc_results.h"
#include "next.h"

namespace {

using namespace mi;
using preload::next;

// Our children do not exit with SIGCHLD, so only a wait with one of these flags sees them.
bool sees_own_children(int options) { return (options & (__WALL | __WCLONE)) != 0; }

pid_t wait_for_programs_child(pid_t which, int* status, int options, rusage* usage) noexcept {
    for (;;) {
        int its_status = 0;
        rusage used{};
        const pid_t child = next().wait4(which, &its_status, options, &used);
        if (child <= 0) return child;
        if (!freeze::is_own_child(child)) {
            if (status != nullptr) *status = its_status;
            if (usage != nullptr) *usage = used;
            return child;
        }
        if (WIFEXITED(its_status) || WIFSIGNALED(its_status)) freeze::note_end_of_own_child(child, used);
    }
}

}  // namespace

extern "C" {

MI_EXPORT pid_t wait4(pid_t which, int* status, int options, rusage* usage) noexcept {
    return (sees_own_children(options) ? wait_for_programs_child : next().wait4)(which, status, options,
                                                                                 usage);
}

MI_EXPORT pid_t wait3(int* status, int options, rusage* usage) noexcept {
    return sees_own_children(options) ? wait_for_programs_child(-1, status, options, usage)
                                      : next().wait3(status, options, usage);
}

MI_EXPORT pid_t waitpid(pid_t which, int* status, int options) {
    return sees_own_children(options) ? wait_for_programs_child(which, status, options, nullptr)
                                      : next().waitpid(which, status, options);
}

MI_EXPORT int waitid(idtype_t kind, id_t which, siginfo_t* info, int options) {
    if (!sees_own_children(options) || info == nullptr) return next().waitid(kind, which, info, options);
    for (;;) {
        // Peek first. waitid does not report resource usage, so a child of ours has to be reaped with wait4.
        const int result = next().waitid(kind, which, info, options | WNOWAIT);
        const pid_t child = result == 0 ? info->si_pid : 0;
        if (child == 0) return result;
        if (freeze::is_own_child(child)) {
            const system::ErrnoKept errno_kept;
            int status = 0;
            rusage used{};
            if (next().wait4(child, &status, __WALL | WNOHANG | WUNTRACED | WCONTINUED, &used) > 0 &&
                (WIFEXITED(status) || WIFSIGNALED(status)))
                freeze::note_end_of_own_child(child, used);
        } else if (next().waitid(P_PID, child, info, options | WNOHANG) == 0 && info->si_pid != 0) {
            return 0;
        }
    }
}

MI_EXPORT int getrusage(int whose, rusage* usage) noexcept {
    const int result = next().getrusage(whose, usage);
    if (result == 0 && whose == RUSAGE_CHILDREN && freeze::has_had_own_children())
        *usage = freeze::usage_of_programs_children();
    return result;
}

MI_EXPORT clock_t times(tms* used) noexcept {
    const clock_t result = next().times(used);
    if (result == -1 || used == nullptr || !freeze::has_had_own_children()) return result;
    const auto ticks = [per_second = sysconf(_SC_CLK_TCK)](timeval time) {
        return time.tv_sec * per_second + time.tv_usec * per_second / 1'000'000;
    };
    const rusage children = freeze::usage_of_programs_children();
    used->tms_cutime = ticks(children.ru_utime);
    used->tms_cstime = ticks(children.ru_stime);
    return result;
}

}  // extern "C"
