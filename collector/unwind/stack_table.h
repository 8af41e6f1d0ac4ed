// Interned stacks, as a tree from the outermost frame inwards. A stack is the id of its innermost node.
//
// A node's children form a binary tree that branches on the bits of their sites, so an interpreter's loop
// with hundreds of callees costs a few steps. Links are set once, by compare-and-swap: no lock, no resizing.
#pragma once

#include <atomic>
#include <cstdint>

#include "system/chunked_table.h"
#include "unwind/rule_cache.h"

namespace mi::unwind {

using StackId = uint32_t;
inline constexpr int stack_id_bits = 24;
inline constexpr StackId no_stack = 0;
// Marks the blocks that the loader allocates on the profiler's behalf.
inline constexpr StackId profilers_stack = (StackId{1} << stack_id_bits) - 1;
// Marks those that a runtime allocates to describe its heap. The ids of real stacks are below this.
inline constexpr StackId overhead_stack = profilers_stack - 1;

// Whole stacks may fill half of the table. The rest is for shortened ones.
inline constexpr StackId whole_stack_limit = StackId{1} << (stack_id_bits - 1);

struct StackNode {
    SiteId site;
    StackId parent;  // lower than the node's own id
    std::atomic<StackId> child;
    std::atomic<StackId> siblings[2];
};

class StackTable {
public:
    // The stack of a call at `site` under `parent`; no_stack if it is new and `limit` nodes exist.
    StackId extend(StackId parent, SiteId site, StackId limit) {
        std::atomic<StackId>* link = parent == no_stack ? &outermost_ : &nodes_[parent].child;
        for (SiteId bits = site;; bits >>= 1) {
            StackId id = link->load(std::memory_order_acquire);
            if (id == no_stack && (id = add(*link, parent, site, limit)) == no_stack) return no_stack;
            StackNode& node = nodes_[id];
            if (node.site == site) return id;
            link = &node.siblings[bits & 1];
        }
    }

    // All ids are below this.
    StackId end() const { return std::min(end_.load(), overhead_stack); }
    bool has(StackId id) const {
        return id != no_stack && id < end() && nodes_.has(id) && nodes_[id].site != 0;
    }
    const StackNode& operator[](StackId id) const { return nodes_[id]; }

private:
    // Returns what `link` holds afterwards, which may be another thread's node.
    StackId add(std::atomic<StackId>& link, StackId parent, SiteId site, StackId limit);

    system::ChunkedTable<StackNode, overhead_stack, 1 << 16> nodes_;
    std::atomic<StackId> outermost_{no_stack};
    alignas(64) std::atomic<StackId> end_{no_stack + 1};
};

inline constinit StackTable stack_table;

}  // namespace mi::unwind
