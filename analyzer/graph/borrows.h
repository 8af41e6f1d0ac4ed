#pragma once

#include "graph/graph.h"

namespace mi {

// Returns the `borrows` that do not count, because owning edges lead to their targets. What `roots` reach
// stays the same without them. `graph` must ignore no edge, and `live` is what `roots` reach in it.
Bits needless_borrows(const Graph& graph, std::span<const Node> roots, const Bits& live, const Bits& borrows);

}  // namespace mi
