// glibc does not clear a block that it hands out, so the bytes that the program has not written keep old
// pointers. Types tell where those are. These rules are for the words that have none.
#pragma once

#include "ownership/resolver.h"

namespace mi {

// Only changes references of unknown strength, and only in a snapshot from outside.
void doubt_leftovers(const TypedGraph& graph, Reasons& reasons);

}  // namespace mi
