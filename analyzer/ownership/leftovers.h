// glibc does not clear a block that it hands out, so the bytes that the program has not written keep old
// pointers, called leftovers. In a typed block, the type shows which words those are. These heuristics are
// for untyped words.
#pragma once

#include "ownership/resolver.h"

namespace mi {

// Only changes references of unknown strength, and only in a snapshot of an attached process or a core file.
void doubt_leftovers(const TypedGraph& graph, Reasons& reasons);

}  // namespace mi
