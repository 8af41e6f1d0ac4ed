// The snapshots of several processes, as one graph.
#pragma once

#include "snapshot/snapshot.h"

namespace mi {

// Each address is marked with its process; see process_of. Throws if the snapshots do not go together.
SnapshotFile join_snapshots(std::vector<SnapshotFile> snapshots);

// Turns the remote edges whose targets are in the snapshot into plain ones, and drops the remote holds that
// those confirm.
void resolve_remote_edges(SnapshotFile& snapshot);

}  // namespace mi
