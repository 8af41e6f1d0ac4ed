// Zeroes recycled memory without making untouched pages resident. Returning all pages to the kernel would do
// that too, but a program that fills its buffer would then take a fault on each page, which costs ten times
// as much as writing zeroes.
#pragma once

#include "system/range.h"

namespace mi::ledger {

// `pages` are whole pages.
void zero_pages(system::Range pages);

// For a slot of more than two pages, which may be fresh or recycled. In a slab, it shares its first page with
// another.
void zero_slot_of_pages(system::Range slot, bool has_own_pages);

// Zeroing uses getrusage, unless there is a seccomp filter, which may forbid that. Call the first at
// start-up, and the second before the program installs a filter.
void start_counting_faults();
void stop_counting_faults();

}  // namespace mi::ledger
