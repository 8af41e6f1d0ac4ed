// With SO_LINGER, the `close` of a TCP socket waits until the peer has all data. Any signal ends that wait,
// and leaves no descriptor to wait on again. The kernel still lists the connection, so that list is watched.
#pragma once

#include <atomic>

namespace mi::waits {

// Set once the program has turned lingering on for any socket. Until then, `close` costs nothing more.
inline constinit std::atomic<bool> may_linger{false};

// Returns what libc's `close` does.
int close_and_linger(int descriptor, int (*close)(int));

}  // namespace mi::waits
