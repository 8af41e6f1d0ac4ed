#pragma once

#include <sys/types.h>

#include <chrono>
#include <string>

namespace mi {

// Asks a profiled process for a snapshot, waits until it is whole, and returns its path.
std::string request_snapshot(pid_t pid, std::chrono::milliseconds timeout, bool with_contents);

}  // namespace mi
