// What the catalog says about reading a library's type from a snapshot with contents.
#pragma once

#include "libraries/members.h"

namespace mi {

// A number in a value.
struct NumberPlace {
    int64_t offset = 0;
    uint32_t width = 0;  // 0 if there is none
};

// Characters or elements in a row, which the value may own or only view.
struct Span {
    uint64_t pointer = 0;  // its offset
    TypeId element = no_type;
    NumberPlace length = {};
    bool is_length_in_block = false;   // its offset then counts from where the pointer points
    uint64_t skipped_bytes = 0;        // from there to the first element
    uint32_t character_size = 0;       // 0 unless it is text
    bool is_short_unless_odd = false;  // an even first byte is twice the length, and the characters follow it
};

// A value whose tag tells which of its alternatives it has.
struct Tagged {
    NumberPlace tag = {};
    uint64_t first_tag = 0;  // that of the first alternative; with any tag but theirs, it is empty
    std::vector<TypePart> alternatives = {};
};

// How a container's nodes follow each other, as offsets of links in a node. An entry that names its links
// leaves those out.
struct NodeOrder {
    enum class Kind : uint8_t { unknown, list, tree };
    Kind kind = Kind::unknown;
    uint64_t next = 0;  // in a tree, the right child
    uint64_t left = 0;

    static constexpr NodeOrder list(uint64_t next = 0) { return {Kind::list, next}; }
    static constexpr NodeOrder tree(uint64_t left, uint64_t right) { return {Kind::tree, right, left}; }
};

}  // namespace mi
