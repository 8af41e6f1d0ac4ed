// Records the stack of the call that started each thread, so that a snapshot can show it for a thread that
// was never joined.
#pragma once

#include <cstdint>

#include "unwind/stack_table.h"

namespace mi::ledger {

// `descriptor` is the thread's pthread_t. A later thread may get the same one, and then takes its place.
void record_thread(uintptr_t descriptor, unwind::StackId stack);

// no_stack if it is unknown.
unwind::StackId origin_of_thread(uintptr_t descriptor);

}  // namespace mi::ledger
