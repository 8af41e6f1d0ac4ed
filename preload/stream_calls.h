// Interposes stdio's reads and writes, which do not go through libc's exported functions. That matters for a
// FILE on a socket with a timeout.
#pragma once

#include <link.h>

namespace mi::preload {

// At start-up: puts our functions into the tables through which a FILE reaches its descriptor. An entry
// changes only if it has the address that glibc exports for it, so a table of another layout stays as it is.
void interpose_stream_calls(const link_map& libc);

}  // namespace mi::preload
