// Makes one graph of what the scan found and what the hooks declared.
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

// Its target is in another process, and in none of the snapshots.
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

// Adds to `graph` the declared edges and roots, a root for each process that holds objects from
// outside, and an edge from each piece to its host. The index of a declared edge is stored as its offset.
EdgesApart add_declared_edges(const Snapshot& snapshot, std::span<const DeclaredEdge> edges,
                              References& graph, Roots& roots, Typing& typing);

// "rows[3]", for a label whose path is "rows[…]".
std::string slot_name(const Typing& typing, Label label, uint64_t index);

}  // namespace mi
