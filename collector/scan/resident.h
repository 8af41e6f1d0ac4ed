// Breaks the process's resident size down by the owner of the pages.
#pragma once

#include "format/snapshot_writer.h"
#include "freeze/frozen_process.h"
#include "scan/address_space.h"

namespace mi::scan {

// After all memory has been claimed.
format::MemoryRecord measure_resident(const freeze::FrozenProcess& process, AddressSpace& space);

void write_memory_files(const freeze::FrozenProcess& process, format::SnapshotWriter& writer);

}  // namespace mi::scan
