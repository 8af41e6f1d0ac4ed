#include "system/seccomp.h"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <iterator>

#include "system/kernel.h"

namespace mi::system {
namespace {

struct Trial {
    bool (*run)();
    bool was_dumpable = false;
    bool has_passed = false;
};

int run_trial(void* argument) {
    Trial& trial = *static_cast<Trial*>(argument);
    // Turn off core dumps in case the filter kills us: before Linux 5.16, a dump kills every process that
    // shares the memory.
    const bool is_dumpable = call(SYS_prctl, PR_GET_DUMPABLE) == 1;
    if (call(SYS_prctl, PR_SET_DUMPABLE, 0) != 0) return 0;
    trial.was_dumpable = is_dumpable;
    trial.has_passed = trial.run();
    return 0;
}

}  // namespace

// A filter may refuse this call too, so an error also means a filter. The exception is EINVAL, from a kernel
// without seccomp.
bool is_under_filter() {
    const long mode = call(SYS_prctl, PR_GET_SECCOMP);
    return mode != 0 && mode != -EINVAL;
}

bool filter_allows(bool (*trial)()) {
    if (!is_under_filter()) return true;
    // The helper was started with these flags, so the filter is known to let them pass.
    constexpr int as_helper = CLONE_VM | CLONE_FILES | CLONE_CHILD_CLEARTID | CLONE_UNTRACED;
    const ErrnoKept errno_kept;
    alignas(16) char stack[64 << 10];
    Trial outcome{trial};
    const pid_t child = __clone(run_trial, std::end(stack), as_helper, &outcome, nullptr, nullptr, nullptr);
    if (child < 0) return false;
    while (call(SYS_wait4, child, nullptr, __WCLONE, nullptr) == -EINTR) {
    }
    // The dumpable flag belongs to the shared address space, and parts of /proc/self cannot be opened without
    // it.
    if (outcome.was_dumpable) call(SYS_prctl, PR_SET_DUMPABLE, 1);
    return outcome.has_passed;
}

}  // namespace mi::system
