// Our signal handlers run on a thread's alternate signal stack, if it has one, and leave the thread's saved
// registers there. That stack is often a heap block or a mapping, in which those words would count as owning
// references. So we track such frames, and the scan clears them.
#pragma once

#include <ucontext.h>

#include "system/range.h"

namespace mi::freeze {

// The alternate stack that the thread has given the kernel; 0 for none.
inline constinit thread_local uintptr_t registered_signal_stack = 0;

// At the start of each handler.
void note_signal_frame(const ucontext_t& context);

// The alternate stack that still holds the frame of our last handler on a stopped thread; empty if there is
// none.
system::Range used_signal_stack(uintptr_t thread_pointer);

}  // namespace mi::freeze
