#pragma once

#include "heap/heap.h"

namespace mi {

// Whether `name` is a variable, or a field of one, that points at no object. It has no node in the graph, but
// asking about it is not an error.
bool is_idle_variable(Heap& heap, std::string_view name);

}  // namespace mi
