#pragma once

#include "graph/graph.h"

namespace mi {

// Returns the `borrows` that do not count, because owning edges lead to their targets. What `roots` reach
// stays the same without them. `live` is what they reach. The edges that `graph` ignores must be among the
// `borrows`, and never count.
Bits needless_borrows(const Graph& graph, std::span<const Node> roots, const Bits& live, const Bits& borrows);

}  // namespace mi
