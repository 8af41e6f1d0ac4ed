// Writes what the ledger remembers of the time before the snapshot.
#pragma once

#include "format/snapshot_writer.h"
#include "scan/heap_source.h"

namespace mi::scan {

void mark_sampled_stacks(StackMarks& used_stacks);
// `file_ids` maps a StackId to its id in the file.
void write_ledgers_history(const uint32_t* file_ids, format::SnapshotWriter& writer);

}  // namespace mi::scan
