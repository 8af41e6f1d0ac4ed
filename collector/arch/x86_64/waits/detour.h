// Finishes a call that a library has made with a `syscall` instruction of its own, as liburing and rustix do.
// The interrupted thread is sent to the code that finishes interposed calls, and comes back from there with
// the result and all other registers as they were.
#pragma once

#include <optional>

#include "waits/call.h"

namespace mi::waits {

// Whether more than a repetition may be needed to go on after this result.
bool needs_detour(const Call& call, long result);

// The registers that send a thread on its way. rax has the call's result, and rcx the address behind the
// instruction.
struct Detour {
    uintptr_t rip, r11;
};

// Empty on a stack that may be too small for it, such as a coroutine's, and for a call of glibc's own, whose
// cancellation goes by where the thread is.
std::optional<Detour> plan_detour(long number, uintptr_t site, uintptr_t sp, uintptr_t thread_pointer);

}  // namespace mi::waits
