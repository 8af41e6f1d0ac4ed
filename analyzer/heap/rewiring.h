#pragma once

#include "heap/roots.h"
#include "inference/typing.h"

namespace mi {

// Rebuilds the graph to reflect the inferred types. Each container gets a direct reference to each of its
// nodes. Each field of a root that holds references becomes a node after the roots, and takes those
// references over.
References rewired(References scanned, Node first_root, Roots& roots, Typing& typing);

}  // namespace mi
