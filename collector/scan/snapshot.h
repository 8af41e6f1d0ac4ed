// Finds the roots, objects and references, and streams them out. The copy runs this, so nothing here takes a
// lock that the program could have held, or calls malloc.
#pragma once

#include "format/output.h"
#include "freeze/frozen_process.h"
#include "scan/heap_source.h"

namespace mi::scan {

// `gaps` are those that only the caller knows of.
void write_snapshot(const freeze::FrozenProcess& process, AddressSpace& space, HeapSource& heap,
                    const format::ProcessRecord& header, std::span<const format::GapRecord> gaps,
                    format::Output& output);

// Writes a snapshot with only a header and the reason. This is for a process with a sanitizer, whose
// terabytes of shadow memory are not worth scanning.
void write_without_scan(const freeze::FrozenProcess& process, const format::ProcessRecord& header,
                        const format::GapRecord& reason, format::Output& output);

}  // namespace mi::scan
