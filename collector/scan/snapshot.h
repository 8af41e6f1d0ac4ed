// What the copy does: finds the roots, objects and references, and streams them out. Nothing here takes a
// lock that the program could have held, or calls malloc.
#pragma once

#include <optional>

#include "format/output.h"
#include "format/records.h"
#include "scan/address_space.h"

namespace mi::scan {

// `blind_spot` is what keeps the profiler from seeing the heap, if anything does.
void write_snapshot(const freeze::FrozenProcess& process, AddressSpace& space,
                    const format::ProcessRecord& header, const std::optional<format::GapRecord>& blind_spot,
                    format::Output& output);

}  // namespace mi::scan
