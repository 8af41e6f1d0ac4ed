// Writes what the hooks have recorded besides objects. Each function is one section of the file.
#pragma once

#include "format/snapshot_writer.h"
#include "scan/objects.h"

namespace mi::scan {

void write_interned_strings(format::SnapshotWriter& writer);
void write_declared_edges(const Objects& objects, format::SnapshotWriter& writer);
void write_layouts(format::SnapshotWriter& writer);
// `file_ids` maps a StackId to its id in the file.
void write_calls(const uint32_t* file_ids, format::SnapshotWriter& writer);
// Call this after writing the edges, which can add to the counts.
void write_misuse(format::SnapshotWriter& writer);

}  // namespace mi::scan
