// A block without a reference count has only one owner, or it would be freed twice. If several references
// seem to own it, the most certain one wins. From most to least certain:
//
//     a smart pointer or container, or a field that is freed whenever it is not null
//     a slot of an array that is freed in a loop, as it may lie past the length
//     a field that is freed only if a flag or tag in its holder says so
//     a local that is only presumed to point there
//
// References of one rank hold the block jointly.
//
// A parent pointer seems to own too, if a loop frees a tree and climbs back up through it. So a field is not
// taken to own a block that surely owns the field's own object, if the field is freed only under a condition,
// or if several objects have the same block in it.
#pragma once

#include "inference/typing.h"
#include "ownership/reasons.h"

namespace mi {

// Turns the losing references into borrows. `is_counted` is indexed by block, and may be shorter than the
// graph.
void rank_rival_owners(const Graph& all, const Typing& typing, const Bits& is_counted, Reasons& reasons);

}  // namespace mi
