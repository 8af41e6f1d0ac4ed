#include "freeze/errand.h"

#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include <utility>

#include "freeze/own_children.h"
#include "freeze/pause.h"
#include "system/kernel.h"

namespace mi::freeze {
namespace {

using system::call;

alignas(16) char errand_stack[64 << 10];
// From Linux 5.9 on, the child can start with the program's descriptor table and swap it for an empty one. It
// then never holds duplicates of the program's files.
bool starts_with_shared_table = true;

// It shares the caller's thread-local data, so it makes only raw system calls.
int errand_main(void* work) {
    note_own_child(system::process_id());
    name_self_and_forbid_core_file();
    // The flag stays cleared if close_range fails, or if a seccomp filter kills us for it.
    if (std::exchange(starts_with_shared_table, false)) {
        if (call(SYS_close_range, 0, ~0U, CLOSE_RANGE_UNSHARE) != 0) return 0;
        starts_with_shared_table = true;
    }
    (*static_cast<void (**)()>(work))();
    return 0;
}

}  // namespace

void run_errand(void (*work)()) {
    const pid_t child = __clone(
        errand_main, std::end(errand_stack),
        CLONE_VM | (starts_with_shared_table ? CLONE_FILES : 0) | CLONE_CHILD_CLEARTID | CLONE_UNTRACED,
        static_cast<void*>(&work), nullptr, nullptr, nullptr);
    if (child > 0) reap_own_child(child, nullptr, __WCLONE);
}

}  // namespace mi::freeze
