// Detects allocator libraries that serve blocks beside ours, so that a snapshot can report that it lacks
// those blocks.
#pragma once

#include <link.h>

#include <atomic>

namespace mi::ledger::other_heaps {

// Whether `module` is a library that brings a malloc, other than glibc and ours.
bool is_allocator(const link_map& module);

// At start-up. `replaced` is the library whose malloc and API our heap serves, or null.
void note_start(const link_map* replaced);

// Set when the program calls a function of that library that our heap cannot serve.
inline constinit std::atomic<bool> replaced_library_is_used{false};

// In the copy: whether `module` is an allocator that may hold blocks of the program's.
bool is_in_use(const link_map& module);

}  // namespace mi::ledger::other_heaps
