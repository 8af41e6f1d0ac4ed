// A FILE's buffer holds text, but glibc does not clear it first, so it is often full of old pointers.
#pragma once

#include "heap/roots.h"
#include "ownership/reasons.h"

namespace mi {

// Makes the words in those buffers borrows. For a snapshot from outside.
void doubt_stream_buffers(const Snapshot& snapshot, const References& references, const Roots& roots,
                          Reasons& reasons);

}  // namespace mi
