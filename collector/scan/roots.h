// Scans all that holds references without being an object.
#pragma once

#include "scan/references.h"
#include "scan/threads.h"

namespace mi::scan {

// The blocks that hold thread-local data of dlopen'ed modules, by rising address. Their contents are roots.
ScratchVector<uintptr_t> dynamic_tls_blocks(const Modules& modules, const Threads& threads,
                                            const Objects& objects);

void write_roots(const AddressSpace& space, Modules& modules, const Threads& threads, const Objects& objects,
                 ReferenceScanner& scanner, format::SnapshotWriter& writer);

}  // namespace mi::scan
