// The snapshots of several processes, as one graph.
#pragma once

#include "snapshot/snapshot.h"

namespace mi {

// Tags each address with its process; see process_of(). Throws if the snapshots do not belong together.
SnapshotFile join_snapshots(std::vector<SnapshotFile> snapshots);

// Turns the remote edges whose targets are in the snapshot into ordinary edges, and drops each RemoteHold
// that one of them confirms.
void resolve_remote_edges(SnapshotFile& snapshot);

}  // namespace mi
