#include "declared/forks.h"

#include "declared/calls.h"
#include "declared/edges.h"
#include "declared/objects.h"
#include "declared/runtimes.h"

namespace mi::declared {
namespace {

void for_each_lock(void (QuickLock::*action)()) {
    for (QuickLock& lock : object_table.shards()) (lock.*action)();
    for (QuickLock& lock : edge_table.shards()) (lock.*action)();
    for (QuickLock& lock : call_table.shards()) (lock.*action)();
    for (Runtime& runtime : runtimes()) (runtime.lock().*action)();
}

// False if the fork comes from a signal handler that interrupted a hook. The thread may then hold one of the
// locks already, so none is taken.
constinit thread_local bool has_locked = false;

}  // namespace

void before_fork() {
    has_locked = static_cast<bool>(Visit());
    if (has_locked) for_each_lock(&QuickLock::lock);
}

void after_fork_in_parent() {
    if (has_locked) for_each_lock(&QuickLock::unlock);
}

void after_fork_in_child() {
    after_fork_in_parent();
    own_process = 0;
    for_each_call([](Call& call) { call.count = 0; });
    for (Runtime& runtime : runtimes()) runtime.after_fork();
}

}  // namespace mi::declared
