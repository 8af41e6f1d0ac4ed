// GLib lists each object that has a signal handler in tables of its own, until the object is destroyed. Those
// own no reference, but would keep every leaked object reachable.
#pragma once

#include "heap/sites.h"
#include "inference/linked_snapshot.h"
#include "ownership/reasons.h"

namespace mi {

// Makes the references from those tables to the objects doubtful.
void doubt_signal_tables(const Snapshot& snapshot, const LinkedSnapshot& linked, Symbolizer& symbolizer,
                         Reasons& reasons);

}  // namespace mi
