// Snapshots of processes that have not loaded the library. mi-scan takes them; see control/protocol.h.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <string>

namespace mi {

// Returns its path: `output`, or if that is empty, the next free name in `directory`. A name that ends in
// .zst is compressed.
std::string attach_and_snapshot(pid_t pid, const std::string& directory, const std::string& output,
                                std::chrono::milliseconds timeout, bool with_contents);

void import_core(const std::string& core, const std::string& output, const std::string& sysroot,
                 bool with_contents);

}  // namespace mi
