// What the code around a `syscall` instruction tells.
#pragma once

#include <ucontext.h>

#include <cstdint>
#include <optional>

namespace mi::waits {

inline constexpr int syscall_length = 2;

bool is_syscall_at(uintptr_t address);

// The number of the call that has just returned. The kernel has replaced it with the result, so it is known
// only where the code loads it from a constant or another register shortly before, as compilers do for an
// inline system call.
std::optional<long> number_of_call_before(const ucontext_t& context);

}  // namespace mi::waits
