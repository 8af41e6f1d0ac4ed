// The declared references: of objects, of roots, and from other processes. Everything here runs inside the
// program's call. An edge's lock is taken after that of its object.
#pragma once

#include "declared/keys.h"
#include "declared/names.h"
#include "declared/table.h"

namespace mi::declared {

using format::Hold;

struct Slot {
    NameId field;  // a root's name, or that of the process which holds the owner
    uint64_t index = 0;
    bool is_holder = false;  // of another process
};

struct Edge {
    static constexpr uint32_t of_root = 0;

    // A Life if the target was declared when the edge was set, and else its key. 0 while the record is free.
    std::atomic<Key> target;
    uint64_t index;
    uint32_t owner;  // an object's record, or of_root
    NameId field;
    uint32_t next;
    uint32_t previous_of_owner, next_of_owner;
    Hold hold;
    bool is_holder;

    uint64_t hash() const;
};

inline constinit Table<Edge> edge_table;

// A `to` of 0 clears the slot.
void set_edge(Key from, Slot slot, Key to, Hold hold);
void set_root(NameId name, Key to, Hold hold);

// With the object's lock held.
void remove_edges_of(uint32_t owner);

}  // namespace mi::declared
