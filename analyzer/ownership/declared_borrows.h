#pragma once

#include "ownership/resolver.h"

namespace mi {

Bits reached_without_declared_borrows(const Graph& all, const Typing& typing, std::span<const Node> roots);

// Turns scanned references into borrows where a runtime's declarations show that they do not own. `live` is
// what `roots` reach.
void add_borrows_near_declared(const Snapshot& snapshot, const TypedGraph& typed, std::span<const Node> roots,
                               const Bits& live, Reasons& reasons);

}  // namespace mi
