// With SO_LINGER, closing a TCP socket waits until the peer has received all data. Any signal ends that wait,
// and there is then no descriptor to wait on again. The kernel still lists the connection in /proc/net/tcp,
// so we finish the wait by polling that file.
#pragma once

#include <atomic>

namespace mi::waits {

// Set once the program has turned lingering on for any socket. Until then, `close` costs nothing more.
inline constinit std::atomic<bool> may_linger{false};

// Returns what libc's `close` does.
int close_and_linger(int descriptor, int (*close)(int));

}  // namespace mi::waits
