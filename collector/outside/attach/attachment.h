// Takes a snapshot of a running process that has not loaded the library.
#pragma once

#include "outside/replica/scanner.h"

namespace mi::attach {

// Writes the snapshot to standard output. Unless the status is `collided`, it reports the outcome to `mi` and
// closes standard error. It may return much later than that; see ForkedCopy::try_to_reap.
replica::Status attach(replica::SnapshotOrder order);

}  // namespace mi::attach
