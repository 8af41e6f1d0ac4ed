// A program that sandboxes itself allows only the system calls that it needs, and a snapshot needs others. If
// its seccomp filter would kill for one of those, the process takes no more snapshots.
#pragma once

#include <linux/filter.h>

namespace mi::control {

// Each is called before the kernel is asked. `filter` is the program's pointer, and may be invalid.
void before_seccomp_filter(const sock_fprog* filter);
void before_strict_seccomp();

}  // namespace mi::control
