// Finishes a read from a terminal that has a timeout. The kernel would start that timeout again after each
// snapshot, or return the bytes that it has so far.
#pragma once

#include "waits/remainder.h"
#include "waits/repeater.h"
#include "waits/terminals.h"

namespace mi::waits {

// `result` is the first try's: -EINTR or a count.
long finish_timed_read(int terminal, const TerminalRule& rule, long result, Remainder& remainder,
                       Repeater& repeater);

}  // namespace mi::waits
