// Some of mimalloc's functions, such as mi_heap_malloc, need mimalloc's own heap. A plugin or a call of dlsym
// can reach them after our heap has begun to serve malloc, and the program then has two heaps.
#pragma once

#include <cstdint>
#include <string_view>

namespace mi::preload {

// At start-up. Returns a function that notes the call for later snapshots and passes it on to `original`.
// If the call resizes a block of ours, it first moves that block to mimalloc's heap. 0 if no guard is left.
uintptr_t guard_unserved_call(std::string_view name, uintptr_t original);

}  // namespace mi::preload
