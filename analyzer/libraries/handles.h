// The result of applying a catalog entry (see entry.h) to one instance of its template: the offsets of its
// pointers, and what each of them points at. Such a pointer is called a handle, and the heap blocks that a
// container allocates for itself are its parts.
#pragma once

#include <array>
#include <memory>
#include <optional>

#include "libraries/readings.h"

namespace mi {

// What a handle points at. `others` is Handle::others. The order matters: the functions below, among others,
// compare these values.
enum class Reach : uint8_t {
    vector,         // elements; `others`, if given, are the end of the elements and the end of the capacity
    string,         // characters and a terminator
    nodes,          // one of a set of linked nodes, each with links followed by an element
    records,        // linked nodes that are each one `element`, with links at the offsets in `others`
    indexed_nodes,  // a header or a table that leads to linked nodes
    buckets,        // an array of pointers to nodes
    // An array of pointers to chunks. `others` point at the array's first and last slot in use, at the first
    // element, and past the last element.
    deque,
    control_bytes,   // the control bytes of a flat hash table, whose elements lie before them
    unique,          // an object with one owner
    successor,       // the next node of a list without a head; like `unique`, if the node fills its block
    shared,          // an object with several owners
    weak,            // a shared object, from a weak pointer
    counts,          // a control block (the reference counts), from a shared pointer
    weak_counts,     // a control block, from a weak pointer
    counted,         // one block with both the counts and the object, from a shared pointer
    weakly_counted,  // such a block, from a weak pointer
    functor,         // a type-erased value, such as a callable, that did not fit inline

    // The containers from here on keep their length as a number, which a snapshot does not always have.
    text,          // characters, which start at `element_offset` in their block
    buffer,        // an array of elements, perhaps with spare capacity
    small_buffer,  // a buffer, unless the elements are inline and this word is part of the first one
    slots,         // the slots of a flat hash table, which extend to the end of their block
    boxed_slots,   // such slots, each of which points at a block with one element
    chunks,        // an array of pointers to chunks; `others` are the begin and end of its slots in use
    tree,          // the root of a B-tree, whose nodes have a parent, elements, and perhaps children
    // A list of headers, each inside one of the arena's blocks. `others` are the offsets in a header of the
    // pointers to its first block and to the next header.
    arenas,
    boxes,         // an array of pointers, each to a block with one element
    shared_nodes,  // as indexed_nodes, but copies of the container share them
    rope,          // a tree of text fragments, any of which other ropes may share
    link,          // the previous node of a list, which owns this one
};

// Whether it is known how many elements a container's part holds.
inline bool has_length(Reach part) {
    return part != Reach::buckets && part != Reach::functor && part < Reach::text;
}

// Whether a path through such a handle continues with "[…]", as in "orders[…]".
inline bool has_elements(Reach part) {
    return part == Reach::vector || part == Reach::nodes || part == Reach::deque || part == Reach::records ||
           part == Reach::indexed_nodes || part == Reach::control_bytes ||
           (part > Reach::text && part != Reach::arenas && part < Reach::rope);
}

// Whether such a container spreads its elements over many blocks.
inline bool has_many_blocks(Reach part) {
    return part == Reach::nodes || part == Reach::buckets || part == Reach::deque ||
           part == Reach::boxed_slots || part == Reach::chunks || part == Reach::tree ||
           part == Reach::arenas || part == Reach::records || part == Reach::indexed_nodes ||
           part == Reach::shared_nodes || part == Reach::rope;
}

// Where a container keeps its length, and how to interpret it. `length` and `start` are byte offsets from the
// handle, or from the start of its target block if `is_in_block`. 0 means that there is no such number.
struct Numbers {
    enum class Meaning : uint8_t {
        length,         // the number of elements
        above_flag,     // that number shifted left by one bit, above a flag
        end,            // the index after the last element
        end_of_ring,    // like `end`, but the indexes wrap around
        after_pointer,  // the number of elements; `start` locates a pointer to the first instead of its index
        before_kept,    // the number of elements; those after them are cleared for reuse, and still owned
    };
    int64_t length = 0;
    int64_t start = 0;
    Meaning meaning = Meaning::length;
    bool is_in_block = false;
    uint64_t stride = 0;  // the size of a slot, or 0 to use that of the element type
    uint32_t width = 4;   // of each number, in bytes
};

// One pointer of a container or smart pointer, and the layout of what it points at.
struct Handle {
    Reach part = Reach::vector;
    TypeId container = no_type;
    TypeId element = no_type;
    uint64_t offset = 0;  // of this pointer in the container
    // Related pointers, as Reach lists them. Each is a byte offset from this pointer, except for `records`,
    // `tree` and `arenas`, where it is an offset in the node or header.
    std::array<std::optional<int64_t>, 4> others = {};
    Numbers numbers = {};
    // The offset of the first element in its block. In a node, the words outside the element are links.
    uint64_t element_offset = 0;
    uint64_t pointer_offset = 0;  // where in its block the pointer points
    // If a map's nodes hold a separate key and value instead of a pair, `element` is the value's type.
    TypeId key = no_type;
    uint64_t key_offset = 0;
    uint64_t per_node = 0;                   // the capacity of a B-tree node's arrays, if it is fixed
    uint64_t node_size = 0;                  // 0 if unknown; for a B-tree, without the child pointers
    uint32_t tables = 0;                     // how many blocks lie between the pointer and the nodes
    bool header_is_node = false;             // see Linked
    bool has_power_of_two_buckets = false;   // see Linked
    std::shared_ptr<const Handle> box = {};  // for `boxes`: the handle that each slot is
    bool unboxes_words = false;     // an element that fits in a word may be stored in its slot, unboxed
    bool is_pool = false;           // it hands out pieces of its blocks, so it claims them before their users
    bool is_outer_level = false;    // its elements are only the next level of the same container
    bool is_moved_by_copy = false;  // as in Rust, a move copies the bytes and leaves the old ones behind
    bool may_not_own = false;       // it may not free its target, like a unique_ptr with a custom deleter
    bool may_be_stale = false;      // the word, or what it leads to, may be left over from an earlier value
    bool is_array = false;          // a smart pointer to several elements
    bool is_map = false;            // its elements are pairs of a key and a value
    bool has_bits = false;       // as in vector<bool>, the end pointer is at the last used word, not past it
    bool is_shared = false;      // copies of the container share its buffer
    bool clears_slots = false;   // unused slots are cleared, so they hold no stale pointers
    bool may_be_pooled = false;  // its buffer may be only the first piece of a pool's larger block

    // What identifies an element: its index, its key (a pair's `first`, or the separate `key`), or, in a set,
    // its own value.
    enum class Lookup : uint8_t { position, key, value };
    Lookup lookup = Lookup::position;
    NodeOrder order = {};
    NumberPlace node_length = {};  // where a B-tree node keeps its number of elements
};

// A library type that holds a value of type `inner` at `offset`.
struct Wrapping {
    enum class Kind : uint8_t {
        storage,         // raw bytes for an object
        optional,        // storage for an object that may be absent
        elements,        // inline storage for several such objects, up to the end of the wrapper
        counted_object,  // a heap block with reference counts and the object; it is named after the object
        counts,          // a heap block with reference counts only
        node,            // a heap block of links and an element
    };
    Kind kind = Kind::storage;
    TypeId inner = no_type;
    uint64_t offset = 0;
    std::string_view shared_pointer = {};  // for `counts`: the smart pointer's name, unless it is shared_ptr

    bool is_heap_block() const { return kind >= Kind::counted_object; }
};

// All that the catalog knows about one type. It is empty for a type that is not in the catalog.
struct LibraryType {
    std::vector<Handle> handles = {};
    std::optional<Wrapping> wrapping = {};
    std::optional<Span> span = {};
    std::optional<Tagged> tagged = {};
};

}  // namespace mi
