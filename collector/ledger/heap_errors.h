// The program's misuse of its blocks. Everything here runs inside the program's call.
#pragma once

#include <atomic>
#include <cstdint>
#include <string_view>

namespace mi::ledger {

// `function` was given a pointer that is no live block. Says what is known of it, and aborts as glibc does.
[[noreturn]] void abort_for_bad_pointer(std::string_view function, const void* pointer);

// Called when a block that is being freed or resized has an overwritten trailer. glibc might not have noticed
// the overrun, so the program continues. The first one is reported, and snapshots count them all.
void note_overrun(uintptr_t block, size_t slot);
inline constinit std::atomic<uint64_t> past_overruns{0};

}  // namespace mi::ledger
