// What the catalog knows about reading a library type's value from a snapshot with contents.
#pragma once

#include "libraries/members.h"

namespace mi {

// Where an integer lies in a value.
struct NumberPlace {
    int64_t offset = 0;
    uint32_t width = 0;  // in bytes; 0 if there is no such integer
};

// Contiguous characters or elements, which the value may own or only view.
struct Span {
    uint64_t pointer = 0;  // the offset of the data pointer in the value
    TypeId element = no_type;
    NumberPlace length = {};
    bool is_length_in_block = false;  // if so, the length's offset is relative to where the pointer points
    uint64_t skipped_bytes = 0;       // from where the pointer points to the first element
    uint32_t character_size = 0;      // 0 unless it is text
    // libc++'s short strings: if the value's first byte is even, it is twice the length, and the characters
    // follow it inline.
    bool is_short_unless_odd = false;
};

// A value whose tag tells which of its alternatives it has.
struct Tagged {
    NumberPlace tag = {};
    uint64_t first_tag = 0;  // the tag of the first alternative; a tag that matches none means an empty value
    std::vector<TypePart> alternatives = {};
};

// How to visit a container's nodes in order: the offsets of the links in a node. An entry with Reach::records
// gives no offsets, since they follow from its `links`.
struct NodeOrder {
    enum class Kind : uint8_t { unknown, list, tree };
    Kind kind = Kind::unknown;
    uint64_t next = 0;  // in a tree, the right child
    uint64_t left = 0;

    static constexpr NodeOrder list(uint64_t next = 0) { return {Kind::list, next}; }
    static constexpr NodeOrder tree(uint64_t left, uint64_t right) { return {Kind::tree, right, left}; }
};

}  // namespace mi
