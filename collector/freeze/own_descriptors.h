// Classifies the calling process's descriptors. The program is stopped meanwhile, so the most common kinds
// are recognised first, without reading /proc.
#pragma once

#include <sys/types.h>

#include <optional>

#include "system/text.h"

namespace mi::freeze {

// The process that made the other end, for a local socket. 0 for any other socket or a closed descriptor,
// and nothing for what is not a socket.
std::optional<pid_t> peer_of_socket(int descriptor);
bool can_seek(int descriptor);
// Empty if it cannot be read.
system::Text<256> path_of(int descriptor);

}  // namespace mi::freeze
