// The references that the program has declared: from objects, from roots, and from other processes.
// Everything here runs inside the program's call of a hook. An edge's lock is taken after the lock of its
// source object.
#pragma once

#include "declared/keys.h"
#include "declared/names.h"
#include "declared/table.h"

namespace mi::declared {

using format::Hold;

struct Slot {
    NameId field;  // the field's name, or a root's, or that of the process that holds the object
    uint64_t index = 0;
    bool is_holder = false;  // the slot records that another process holds the object
};

struct Edge {
    static constexpr uint32_t of_root = 0;

    // The target's Life if it was declared when the edge was set, and otherwise its key. 0 while the record
    // is free.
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
