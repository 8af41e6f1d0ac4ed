// What is known of the libraries' containers and smart pointers. All of it is the table in containers.cpp.
#pragma once

#include <array>
#include <optional>

#include "types/types.h"

namespace mi {

// What a container's pointer leads to.
enum class Reach : uint8_t {
    vector,          // elements up to the pointer in `others[0]`, or to the end if there is none
    string,          // characters and a terminator
    nodes,           // one of a set of linked nodes
    buckets,         // an array of pointers to those nodes
    deque,           // an array of pointers to chunks; `others` are the first and last chunk and element
    control_bytes,   // of a flat hash table, whose elements lie before them
    unique,          // an object with one owner
    shared,          // an object with several
    weak,            // such an object, not owned
    counts,          // a block of reference counts, as an owner sees it
    weak_counts,     // and as a weak pointer does
    counted,         // one block with the counts and the object
    weakly_counted,  // the same, not owned
    functor,         // a callable, if it did not fit inline
};

// A container's pointer, in one instance of its template.
struct Handle {
    Reach part = Reach::vector;
    TypeId container = no_type;
    TypeId element = no_type;
    uint64_t offset = 0;
    std::array<std::optional<int64_t>, 4> others;  // as distances from this pointer
    // A node holds its element at `element_offset`. Its other words are links.
    uint64_t element_offset = 0;
    bool may_not_own = false;  // a unique_ptr with a deleter of the program's
    bool is_array = false;     // a smart pointer to several elements
};

// None for a type that is not in the table.
std::vector<Handle> handles_of(Types& types, TypeId type);

// A library type that only wraps another.
struct Wrapping {
    enum class Kind : uint8_t {
        storage,         // raw bytes for an object
        optional,        // for an object that may be absent
        counted_object,  // a heap block of counts and the object, which it is named after
        counts,          // a heap block of counts alone
        node,            // a heap block of links and an element
    };
    Kind kind = Kind::storage;
    TypeId inner = no_type;
    uint64_t offset = 0;
};
std::optional<Wrapping> wrapping_of(Types& types, TypeId type);

}  // namespace mi
