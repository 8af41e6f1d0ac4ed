// What the catalog says about one instance of a library's template: where its pointers are, and what they
// lead to.
#pragma once

#include <array>
#include <memory>
#include <optional>

#include "libraries/readings.h"

namespace mi {

// What a container's pointer leads to.
enum class Reach : uint8_t {
    vector,          // elements; `others`, if there are any, are the end of those and of the room for more
    string,          // characters and a terminator
    nodes,           // one of a set of linked nodes
    records,         // the same, but each node is one `element`, with its links at the offsets `others`
    indexed_nodes,   // a header or a table, behind which there are such nodes
    buckets,         // an array of pointers to nodes
    deque,           // an array of pointers to chunks; `others` are the first and last chunk and element
    control_bytes,   // of a flat hash table, whose elements lie before them
    unique,          // an object with one owner
    successor,       // the same, but only if it fills its block: the next node of a list that has no head
    shared,          // an object with several
    weak,            // such an object, not owned
    counts,          // a block of reference counts, as an owner sees it
    weak_counts,     // and as a weak pointer does
    counted,         // one block with the counts and the object
    weakly_counted,  // the same, not owned
    functor,         // a value whose type is erased, such as a callable, if it did not fit inline

    // These keep their length in a number, which a snapshot has only for some.
    text,          // characters, from `element_offset` in their block
    buffer,        // room for elements
    small_buffer,  // the same, unless the elements are inline and this word is the start of the first
    slots,         // of a flat hash table, up to the end of their block
    boxed_slots,   // the same, but each is a pointer to a block with one element
    chunks,        // an array of pointers to chunks; `others` are the first in use and the end of those
    tree,          // the root of a B-tree, whose nodes have a parent, elements, and perhaps children
    arenas,        // a list of headers, each in one of its blocks; `others` are its first block and the next
    boxes,         // an array of pointers, each to a block with one element
    shared_nodes,  // as indexed_nodes, but copies of the container share them
    rope,          // a tree of pieces of text, any of which other trees may share
    link,          // a node that holds this one
};

// Whether it is known how many elements a container's part holds.
inline bool has_length(Reach part) {
    return part != Reach::buckets && part != Reach::functor && part < Reach::text;
}

// Whether a path goes on to them with "[…]".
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

// Where a container keeps its length, as distances from its pointer or offsets in its block. 0 for none.
struct Numbers {
    enum class Meaning : uint8_t {
        length,
        above_flag,     // shifted up by one bit
        end,            // the index after the last element
        end_of_ring,    // the same, and it wraps around
        after_pointer,  // `start` is no index but a pointer
        before_kept,    // the elements after it are cleared, and still owned
    };
    int64_t length = 0;
    int64_t start = 0;
    Meaning meaning = Meaning::length;
    bool is_in_block = false;
    uint64_t stride = 0;  // of a slot, if that is no element of a known type
    uint32_t width = 4;
};

// A container's pointer.
struct Handle {
    Reach part = Reach::vector;
    TypeId container = no_type;
    TypeId element = no_type;
    uint64_t offset = 0;
    std::array<std::optional<int64_t>, 4> others =
        {};  // as distances from this pointer, or offsets in an arena
    Numbers numbers = {};
    // A node holds its element at `element_offset`. Its other words are links.
    uint64_t element_offset = 0;
    uint64_t pointer_offset = 0;  // where in its block the pointer points
    // Where a map's node has no pair, `element` is the value, and the key lies apart.
    TypeId key = no_type;
    uint64_t key_offset = 0;
    uint64_t per_node = 0;                   // the room in each of a B-tree's arrays, if that is fixed
    uint64_t node_size = 0;                  // if it is known; of a B-tree, without the children
    uint32_t tables = 0;                     // how many blocks lie between the pointer and the nodes
    std::shared_ptr<const Handle> box = {};  // what each of `boxes` is
    bool unboxes_words = false;              // an element that fits in a word may lie in its pointer's place
    bool is_pool = false;           // its blocks are handed out in pieces, so their owner is looked for first
    bool is_outer_level = false;    // its elements are only the next level of the same container
    bool is_moved_by_copy = false;  // as in Rust, where the place that a value came from keeps its bytes
    bool may_not_own = false;       // as a unique_ptr with a deleter of its own
    bool may_be_stale = false;      // the word, or what it leads to, may be left over from an earlier value
    bool is_array = false;          // a smart pointer to several elements
    bool is_map = false;            // its elements are pairs of a key and a value
    bool has_bits = false;          // its end pointer is to the last word in use, not past it
    bool is_shared = false;         // copies of the container share its buffer
    bool clears_slots = false;      // an unused one has no old pointer
    bool may_be_pooled = false;     // its buffer may be only the start of a larger block

    // What an element is looked up by: its position, the first of its pair or `key`, or its own value.
    enum class Lookup : uint8_t { position, key, value };
    Lookup lookup = Lookup::position;
    NodeOrder order = {};
    NumberPlace node_length = {};  // in a B-tree's node
};

// A library type that only wraps another.
struct Wrapping {
    enum class Kind : uint8_t {
        storage,         // raw bytes for an object
        optional,        // for an object that may be absent
        elements,        // for several of those, up to its end
        counted_object,  // a heap block of counts and the object, which it is named after
        counts,          // a heap block of counts alone
        node,            // a heap block of links and an element
    };
    Kind kind = Kind::storage;
    TypeId inner = no_type;
    uint64_t offset = 0;
    std::string_view shared_pointer = {};  // that `counts` belong to, unless it is called shared_ptr

    bool is_heap_block() const { return kind >= Kind::counted_object; }
};

// Empty for a type that is not in the catalog.
struct LibraryType {
    std::vector<Handle> handles = {};
    std::optional<Wrapping> wrapping = {};
    std::optional<Span> span = {};
    std::optional<Tagged> tagged = {};
};

}  // namespace mi
