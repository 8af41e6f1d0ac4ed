#pragma once

#include "heap/roots.h"
#include "ownership/unused_slots.h"

namespace mi {

ThreadsAtWork find_threads_at_work(const Snapshot& snapshot, const Roots& roots, Symbolizer& symbolizer);

}  // namespace mi
