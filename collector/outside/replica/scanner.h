// Starts the process that reads a subject's replica. It is a child of mi-scan, since the replica takes over
// much of its address space.
#pragma once

#include <functional>

#include "outside/replica/loaded_modules.h"
#include "outside/replica/outcome.h"

namespace mi::replica {

struct SnapshotOrder {
    std::string program;
    uint64_t pid = 0, number = 1, time_ms = 0;
    std::string_view trigger;
    bool is_compressed = false;
    bool has_contents = false;
};

// Calls `work` in a child, unless the subject's heap is not glibc's. Returns the child's id, or an error.
pid_t start_reader(Subject& subject,
                   const std::function<Status(scan::AddressSpace&, const LoadedModules&)>& work);

// The work is to write the snapshot to standard output.
pid_t start_scanner(Subject& subject, const SnapshotOrder& order);

// Translates such a child's wait status. If the result is `refused`, the reason has been sent to `mi`.
Status status_of_reader(int wait_status, const Subject& subject);

// Where malloc's own code lies, roughly.
Range malloc_code(const link_map& libc);

}  // namespace mi::replica
