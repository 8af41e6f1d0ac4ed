// Decides which of the words labelled stale are dead, and so never count. The rest are only doubtful: their
// container may be in the middle of a change, with live elements beyond its length.
#pragma once

#include <functional>

#include "ownership/resolver.h"

namespace mi {

struct ThreadsAtWork {
    // The roots and fields of the threads that were running, or were stopped inside a container's code.
    std::vector<Node> sources;
    bool is_any_in_container = false;
};

// Returns a bit for each edge. `find_threads` is called only if there are stale words.
Bits find_dead(const TypedGraph& graph, const std::function<ThreadsAtWork()>& find_threads);

}  // namespace mi
