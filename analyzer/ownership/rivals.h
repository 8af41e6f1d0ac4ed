// A block without a reference count has one owner, or it would be freed twice. Where several references seem
// to own it, the surest does:
//
//     a smart pointer or container, or a field that is freed whenever it is not null
//     a slot of an array that is freed in a loop, as it may lie past the length
//     a field that is freed only if a flag or tag in its holder says so
//     a local that is only presumed to point there
//
// References of one rank hold the block jointly.
//
// To a loop that frees a tree and climbs back up, a parent pointer seems to own too. So a field that is
// guarded, or that several objects have the same block in, does not own what surely owns its holder.
#pragma once

#include "inference/typing.h"
#include "ownership/reasons.h"

namespace mi {

// Makes the others borrows. `is_counted` goes by block, and may be shorter than the graph.
void rank_rival_owners(const Graph& all, const Typing& typing, const Bits& is_counted, Reasons& reasons);

}  // namespace mi
