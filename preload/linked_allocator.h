// Handles a program that links an allocator library. Such a program may pass a block from malloc to that
// library's own functions, or the reverse, so one heap must serve both. Ours does if it can serve every
// function that the program imports from the library. Otherwise the library serves malloc too, as it would
// without the profiler. All of this runs at start-up.
#pragma once

#include <link.h>

#include <optional>
#include <string_view>

namespace mi::preload {

// The library that would supply malloc if the program ran alone; null if that is glibc.
const link_map* linked_allocator();

// A function through which the program may need the library's own heap, if there is one.
std::optional<std::string_view> call_that_needs_heap_of(const link_map& library);

// Binds every call of the library's functions, now and later, to what serves it from our heap.
void serve_in_place_of(const link_map& library);

// Binds every call of our allocation functions, now and later, to what it would reach without libmi.so.
void withdraw_allocation_functions();

}  // namespace mi::preload
