// The process's seccomp filters, which may kill it for a system call that we inject.
#pragma once

#include <sys/types.h>

#include "waits/call.h"

namespace mi::attach {

struct Filters {
    uint64_t count = 0;  // of the thread that has most
    bool are_harmless =
        false;  // there are none, or they are those of mi's own container, and mi has tried them
    bool can_be_read = false;
};

Filters examine_filters(pid_t process);
uint64_t filter_count(pid_t thread);

// For a thread in a ptrace stop. `site` is the address after the call's instruction. False too if the filters
// cannot be read.
bool filters_allow(pid_t thread, const waits::Call& wanted, uintptr_t site);

}  // namespace mi::attach
