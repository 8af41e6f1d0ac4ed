// Makes a snapshot from a core file.
#pragma once

#include "outside/replica/scanner.h"

namespace mi::core_file {

// Reads the core from standard input, and writes the snapshot to standard output. `name` is for messages.
// Unless the status is `collided`, it reports the outcome to `mi`.
replica::Status import(replica::SnapshotOrder order, const std::string& name, const std::string& sysroot);

}  // namespace mi::core_file
