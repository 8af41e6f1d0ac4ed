// Finishes an interposed call on a descriptor: a transfer that has returned a short count, or a wait on a
// socket with a timeout.
#pragma once

#include "waits/interposed.h"
#include "waits/repeater.h"

namespace mi::waits {

// `result` is the first try's: -EINTR or a count.
long finish_on_descriptor(const Call& call, long result, const Start& start, Repeater& repeater);

}  // namespace mi::waits
