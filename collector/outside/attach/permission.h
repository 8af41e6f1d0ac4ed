// Why a process cannot be traced; see "Ptrace access mode checking" in ptrace(2).
#pragma once

#include <sys/types.h>

#include <string>

namespace mi::attach {

bool has_capability(int capability);

// What is missing, after the kernel has refused.
std::string missing_permission(pid_t thread);

}  // namespace mi::attach
