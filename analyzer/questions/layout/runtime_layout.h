// `mi layout` for the types whose layout a runtime has described.
#pragma once

#include "questions/layout/layout.h"

namespace mi {

// Empty if no such type has that name. Without a name, it has only the whole heap's estimates.
std::optional<Layout> runtime_layout_of(Heap& heap, Names& names, const std::string& type_name);

}  // namespace mi
