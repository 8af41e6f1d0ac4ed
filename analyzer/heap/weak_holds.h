// A weak_ptr keeps the block with the counts allocated, and with it any object that make_shared stored there,
// but nothing that the object points at. So its reference is not in the graph, and only that block's own
// bytes are credited differently.
#pragma once

#include "graph/holders.h"

namespace mi {

struct WeakHold {
    Node block;
    Node source;
};

// Takes each weakly held block's weight away from those of its dominators that do not also dominate its weak
// holders. Call it before `weights` are accumulated. `holds` must be sorted by block.
void share_weights(std::span<const WeakHold> holds, const DominatorTree& tree,
                   std::vector<uint64_t>& weights);

// The roots of a block's weak holders hold it too.
void share_holders(std::span<const WeakHold> holds, Holders& holders);

}  // namespace mi
