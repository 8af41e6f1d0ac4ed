// Classifies the calling process's descriptors. The program is stopped meanwhile, so the most common kinds
// are recognised first, without reading /proc.
#pragma once

#include "system/text.h"

namespace mi::freeze {

bool is_socket_or_closed(int descriptor);
bool can_seek(int descriptor);
// Empty if it cannot be read.
system::Text<256> path_of(int descriptor);

}  // namespace mi::freeze
