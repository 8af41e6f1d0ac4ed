// The call that started each thread, for a snapshot to name if the thread is never joined.
#pragma once

#include <cstdint>

#include "unwind/stack_table.h"

namespace mi::ledger {

// `descriptor` is the thread's pthread_t. A later thread may get the same one, and then takes its place.
void record_thread(uintptr_t descriptor, unwind::StackId stack);

// no_stack if it is unknown.
unwind::StackId origin_of_thread(uintptr_t descriptor);

}  // namespace mi::ledger
