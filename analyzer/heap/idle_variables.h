#pragma once

#include "heap/heap.h"

namespace mi {

// Whether `name` is that of a variable, or a field of one, that points at no object. Such a one is no node,
// but asking about it is no mistake.
bool is_idle_variable(Heap& heap, std::string_view name);

}  // namespace mi
