// Tells which of a process's open files take up memory instead of disk.
#pragma once

#include "freeze/frozen_process.h"

namespace mi::attach {

// Drops those of `process.memory_files` that are not on tmpfs or hugetlbfs. `thread` is one that is alive.
void drop_files_on_disk(pid_t thread, freeze::FrozenProcess& process);

}  // namespace mi::attach
