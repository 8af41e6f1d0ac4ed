// glibc does not clear a block that it hands out, so the bytes that the program has not written keep old
// pointers, called leftovers. In a typed block, the type shows which words those are. These heuristics are
// for untyped words. A cleared block can get leftovers too, when an object with a union or raw storage is
// copied to it from the stack.
#pragma once

#include "ownership/resolver.h"

namespace mi {

// Only changes references of unknown strength.
void doubt_leftovers(const TypedGraph& graph, Reasons& reasons);

}  // namespace mi
