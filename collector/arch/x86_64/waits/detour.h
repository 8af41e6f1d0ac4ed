// Finishes a call that a library has made with a `syscall` instruction of its own, as liburing and rustix do.
// The interrupted thread is sent to the code that finishes interposed calls, and comes back from there with
// the result and all other registers as they were.
#pragma once

#include <optional>

#include "waits/call.h"

namespace mi::waits {

// Whether continuing the call after this result may take more than repeating the instruction.
bool needs_detour(const Call& call, long result);

// The register values that start a detour. rax must hold the call's result, and rcx the address after the
// `syscall` instruction.
struct Detour {
    uintptr_t rip, r11;
};

// Empty if the stack may be too small for a detour, as a coroutine's may be. Also empty for a call inside
// glibc, whose thread cancellation depends on the thread's pc.
std::optional<Detour> plan_detour(long number, uintptr_t site, uintptr_t sp, uintptr_t thread_pointer);

}  // namespace mi::waits
