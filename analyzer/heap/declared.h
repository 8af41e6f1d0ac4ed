// Merges the references that the scan found and the edges that the hooks declared into one graph.
#pragma once

#include "heap/roots.h"
#include "inference/typing.h"

namespace mi {

struct WeakEdge {
    Node source;
    Node target;
    Label label;
    uint64_t index;
};

// A declared edge whose target is in another process, and in none of the snapshots.
struct LooseEdge {
    Node source;
    Label label;
    NameId process;
};

// The declared edges that are not in the graph.
struct EdgesApart {
    std::vector<WeakEdge> weak;
    std::vector<LooseEdge> loose;
};

// Gives each declared object a view with its type's name.
void name_declared_objects(const Snapshot& snapshot, Typing& typing);

// Adds to `graph` the declared edges and roots, a root for each outside process that holds objects, and an
// edge from each declared piece to the block or mapping that it lies in. A declared edge stores its index in
// place of an offset.
EdgesApart add_declared_edges(const Snapshot& snapshot, std::span<const DeclaredEdge> edges,
                              References& graph, Roots& roots, Typing& typing);

// "rows[3]", for a label whose path is "rows[…]".
std::string slot_name(const Typing& typing, Label label, uint64_t index);

}  // namespace mi
