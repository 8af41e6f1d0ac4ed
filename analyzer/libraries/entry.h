// How to describe a library's types for the catalog. An Entry names a class template, gives it a shape
// (Sequence, Linked, Unique and so on), and names the members that play each role in that shape. For example:
//
//     {"std::vector", Sequence{.data = "_M_start", .bounds = {"_M_finish", "_M_end_of_storage"}}}
//
// Members are written as paths (see members.h), and `reach` says what the main pointer points at (see
// handles.h). Offsets come from DWARF, so stateful allocators and comparators need no entries of their own.
#pragma once

#include <span>
#include <variant>

#include "libraries/handles.h"
#include "libraries/members.h"

namespace mi {

// In every shape, `element` is a path to the element type, such as "<0>". If it is empty, the element type is
// the one that the shape's pointer is declared to point at.
inline constexpr MemberPath untyped_element = "void";  // as `element`: the elements have no known type

// Where a sequence keeps its length, if it has a number for that instead of an end pointer. A snapshot
// without contents has that number only for the layouts listed in collector/scan/lengths.h.
struct Counted {
    MemberPath length = {};
    MemberPath start = {};  // where the elements start, as in a ring buffer; see Numbers::Meaning
    Numbers::Meaning meaning = Numbers::Meaning::length;
    Numbers hidden = {};        // fixed offsets, for what DWARF does not describe; used if `length` is empty
    bool has_pointers = false;  // each slot is one pointer, whatever the element type is
};

// Contiguous elements, as in a vector, a string or the chunks of a deque.
struct Sequence {
    Reach reach = Reach::vector;
    MemberPath data = {};  // the pointer to the block
    MemberPath element = {};
    std::array<MemberPath, 4> bounds = {};  // further pointers, in the order that Reach lists `others`
    uint64_t header_bytes = 0;              // how far into its block `data` points
    MemberPath inline_elements = {};        // storage for a few elements inside the container itself
    bool may_be_stale = false;  // this and the next three are copied to the Handle, and explained there
    bool has_bits = false;
    bool is_shared = false;
    bool may_be_pooled = false;
    uint64_t skipped_bytes = 0;  // from where `data` points to the first element, before alignment
    bool unboxes_words = false;  // see Handle
    std::array<MemberPath, 2> other_arrays = {};  // pointers to arrays parallel to `data`, such as keys
    Counted counted = {};
    bool clears_slots = false;  // see Handle
};

// Nodes that point at each other, as in a list, a tree or a chained hash table.
struct Linked {
    Reach reach = Reach::nodes;
    MemberPath first = {};  // the pointer to a node, or to the header or table that leads to the nodes
    MemberPath element = {};
    uint64_t link_bytes = 0;  // the bytes of links that come before a node's element
    MemberPath buckets = {};  // the pointer to a hash table's bucket array
    // The link members of the type that `first` points at. For `records` they lead to other nodes, the next
    // one first. For `tree`, the first is the parent pointer. For `arenas`, see Reach.
    std::array<MemberPath, 2> links = {};
    MemberPath key = {};  // the key type, if nodes hold a key and then a value instead of a pair
    std::array<MemberPath, 2> arrays = {};  // a B-tree node's array of keys and its array of values
    uint32_t tables = 0;          // how many header or table blocks lie between `first` and the nodes
    uint64_t trailing_bytes = 0;  // the bytes of links that come after the element
    bool header_is_node = false;  // `first` points at a node without an element
    // Without this, each bucket's chain must lead on to another bucket's or back to the header. Either way, a
    // bucket can be told from an old word in glibc's rounding.
    bool has_power_of_two_buckets = false;
    NodeOrder order = {};
    MemberPath node_length = {};          // the member of a B-tree node that counts its elements
    NumberPlace hidden_node_length = {};  // the fixed place of that count, if DWARF lacks the member
    // The allocator's type, if the entry is right only for std::allocator. Another allocator may cut the
    // nodes out of larger blocks.
    MemberPath default_allocator = {};
};

// An open-addressing hash table in one block.
struct FlatTable {
    Reach reach = Reach::slots;
    MemberPath data = {};
    MemberPath element = {};
};

// A pointer that is its target's only owner.
struct Unique {
    Reach reach = Reach::unique;
    MemberPath pointer = {};    // empty if the described type is the pointer itself
    MemberPath deleter = {};    // the deleter's type; a custom deleter may free nothing
    bool is_array = false;      // owns an array, even if its template argument is no array type
    uint64_t tag = 0;           // what the library adds to the address to mark the pointer as owning
    MemberPath back_link = {};  // a list node's pointer to the previous node, which does not own
};

// A reference-counting pointer. `pointer` points at the object, and `counts` at the control block. Give only
// `pointer` if the count is inside the object (intrusive_ptr), and only `counts` if the object is always
// inside the control block (Rust's Arc).
struct Shared {
    MemberPath pointer = {};
    MemberPath counts = {};
    bool is_array = false;
};

// A weak pointer. Give only `counts` if the object is always inside the control block.
struct Weak {
    MemberPath pointer = {};
    MemberPath counts = {};
};

// A type that holds a value of another type in `member`; see Wrapping.
struct Wrapper {
    Wrapping::Kind kind = Wrapping::Kind::storage;
    MemberPath member = {};
    MemberPath inner = {};  // the value's type; needed if `member` is raw storage
    std::string_view shared_pointer = {};
};

// A pointer and a length, as in a string or a span. Spanning and Tagging only tell how to read a value from a
// snapshot with contents, so a type may have one of each in addition to one of the shapes above.
struct Spanning {
    MemberPath data = {};
    MemberPath length = {};
    // The parts of the Span that no member describes. Unless the length is in the block, its offset is
    // relative to the `data` member.
    Span rest = {};
    bool is_text = true;
    MemberPath element = {};
};

// A variant or an optional, whose `tag` says which alternative it holds. An optional has no `rest`.
struct Tagging {
    MemberPath tag = {};
    MemberPath first = {};  // the storage of the first alternative
    MemberPath rest = {};   // a union of the other alternatives, with a `first` and a `rest` of its own
    MemberPath inner = {};  // the value's type; needed if an optional's `first` is raw storage
};

// One name can have different layouts in different libraries and versions, so it may have several entries.
// The first entry whose members all exist in the type is used. A few members, such as those in Counted, may
// be missing; name one in `only_with` to require it.
struct Entry {
    std::string_view names;  // qualified, without inline namespaces, and separated by blanks
    std::variant<Sequence, Linked, FlatTable, Unique, Shared, Weak, Wrapper, Spanning, Tagging> shape;
    MemberPath only_with = {};  // blank-separated members that must also exist, to tell layouts apart
    bool is_pool = false;       // this and the next are explained in Handle
    bool is_outer_level = false;
};

// Each library's table is in a file of its own.
std::span<const Entry> abseil_entries();
std::span<const Entry> boost_entries();
std::span<const Entry> glib_entries();
std::span<const Entry> libcxx_entries();
std::span<const Entry> libstdcxx_entries();
std::span<const Entry> protobuf_entries();
std::span<const Entry> qt_entries();
std::span<const Entry> rust_entries();

}  // namespace mi
