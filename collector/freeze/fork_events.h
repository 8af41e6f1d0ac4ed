// A userfaultfd can ask to be told of each fork. The fork then waits until a thread has read that event,
// which no stopped thread does.
#pragma once

#include "freeze/frozen_process.h"

namespace mi::freeze {

bool fork_would_wait(const FrozenProcess& process);

}  // namespace mi::freeze
