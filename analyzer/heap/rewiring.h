#pragma once

#include "heap/roots.h"
#include "inference/typing.h"

namespace mi {

// Makes the graph say what the types say. Each container gets a reference to each of its members. Each field
// of a root that holds references becomes a node after the roots, and takes those references over.
References rewired(References scanned, Node first_root, Roots& roots, Typing& typing);

}  // namespace mi
