// Whether a fork would hang. A userfaultfd can ask for fork events, and a fork then waits until a thread has
// read the event, which cannot happen while all threads are stopped.
#pragma once

#include "freeze/frozen_process.h"

namespace mi::freeze {

bool fork_would_wait(const FrozenProcess& process);

}  // namespace mi::freeze
