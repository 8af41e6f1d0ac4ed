#pragma once

#include <csignal>

namespace mi::preload {

// Whether one of the program's handlers may have interrupted a wait of this thread, under `mask` or else the
// thread's own. If none can, the program has no reason to expect EINTR.
bool a_handler_can_run(const sigset_t* mask);

}  // namespace mi::preload
