// Lets the copy read any mapped address. A page that the program has protected is made readable, which
// changes only the copy. One that still faults, such as a page past the end of its file, is replaced by
// zeroes.
#pragma once

#include <cstdint>

#include "system/range.h"

namespace mi::scan {

inline constexpr int exit_faulted = 4;

void survive_faults();

// For a page that reads as zeroes because it could not be had. Workers may call at the same time.
void note_lost(uintptr_t page);

// The bytes that were replaced or lost so far.
uint64_t faulted_bytes();
// Whether any of `range` may be among them.
bool has_faulted(system::Range range);

}  // namespace mi::scan
