#pragma once

#include "heap/roots.h"
#include "inference/typing.h"

namespace mi {

// The globals, thread-locals and locals whose types are known, each with its references.
std::vector<Variable> find_variables(const Snapshot& snapshot, const References& graph, const Roots& roots,
                                     std::span<const PresumedLocal> presumed, Types& types,
                                     const MemoryImage* image = nullptr);

// The references of the presumed locals.
std::vector<Edge> presumed_edges(const References& graph, const Roots& roots, Node first_root);

}  // namespace mi
