// The terms in which a library is described. An entry gives a template one of a few shapes, and names the
// members that matter. Their offsets come from DWARF, so stateful allocators and comparators need no entries.
#pragma once

#include <span>
#include <variant>

#include "libraries/handles.h"
#include "libraries/members.h"

namespace mi {

// In all shapes, an empty `element` stands for what the pointer is declared to point at.
inline constexpr MemberPath untyped_element = "void";  // an `element` whose words may be anything

// The members that have a sequence's length, where that is a number. The collector records it for the layouts
// in its scan/lengths.h.
struct Counted {
    MemberPath length = {};
    MemberPath start = {};  // the index of a ring's first element
    Numbers::Meaning meaning = Numbers::Meaning::length;
    Numbers hidden = {};        // in place of all that, where the library describes no such members
    bool has_pointers = false;  // in its slots, whatever its element is
};

// Elements in a row.
struct Sequence {
    Reach reach = Reach::vector;
    MemberPath data = {};
    MemberPath element = {};
    std::array<MemberPath, 4> bounds = {};  // as `reach` explains them
    uint64_t header_bytes = 0;              // in the block, before `data`
    MemberPath inline_elements = {};
    bool may_be_stale = false;
    bool has_bits = false;
    bool is_shared = false;
    bool may_be_pooled = false;
    uint64_t skipped_bytes = 0;  // from where `data` points to the first element, before that is aligned
    bool unboxes_words = false;
    std::array<MemberPath, 2> other_arrays = {};  // the parallel ones of a table
    Counted counted = {};
    bool clears_slots = false;  // so an unused one has no old pointer
};

// Nodes that point at each other.
struct Linked {
    Reach reach = Reach::nodes;
    MemberPath first = {};
    MemberPath element = {};
    uint64_t link_bytes = 0;  // before a node's element
    MemberPath buckets = {};
    std::array<MemberPath, 2> links = {};   // in what `first` points at, where `reach` asks for them
    MemberPath key = {};                    // of a map whose nodes have no pair. It comes before the element
    std::array<MemberPath, 2> arrays = {};  // of keys and of values, in a B-tree's node
    uint32_t tables = 0;
    uint64_t trailing_bytes = 0;  // of links, after the element
    bool header_is_node = false;  // `first` points at a node without an element
    NodeOrder order = {};
    MemberPath node_length = {};  // of a B-tree's node
    NumberPlace hidden_node_length = {};
};

// A hash table in one block.
struct FlatTable {
    Reach reach = Reach::slots;
    MemberPath data = {};
    MemberPath element = {};
};

struct Unique {
    Reach reach = Reach::unique;
    MemberPath pointer = {};
    MemberPath deleter = {};
    bool is_array = false;  // even if its template argument is no array
    uint64_t tag = 0;       // that is added to the address when the pointer owns
    MemberPath back_link = {};
};

// With only `pointer`, the object counts its own owners. With only `counts`, it lies in their block.
struct Shared {
    MemberPath pointer = {};
    MemberPath counts = {};
    bool is_array = false;
};

struct Weak {
    MemberPath pointer = {};
    MemberPath counts = {};
};

struct Wrapper {
    Wrapping::Kind kind = Wrapping::Kind::storage;
    MemberPath member = {};
    MemberPath inner = {};  // needed if `member` is raw storage
    std::string_view shared_pointer = {};
};

// The next two only tell how a value is read, so a type may have one of them beside another shape.
struct Spanning {
    MemberPath data = {};
    MemberPath length = {};
    Span rest = {};  // what the library has no members for. An offset of its length counts from `data`
    bool is_text = true;
    MemberPath element = {};
};

// Without `rest`, it is an optional.
struct Tagging {
    MemberPath tag = {};
    MemberPath first = {};  // the storage of the first alternative
    MemberPath rest = {};   // a union of the others, which has these two again
    MemberPath inner = {};  // needed if an optional has raw storage
};

// Libraries and their versions give one name to different layouts. The first entry whose members are all
// there applies.
struct Entry {
    std::string_view names;  // qualified, without inline namespaces, and separated by blanks
    std::variant<Sequence, Linked, FlatTable, Unique, Shared, Weak, Wrapper, Spanning, Tagging> shape;
    MemberPath only_with = {};  // one more member, if the shape's own do not tell the layouts apart
    bool is_pool = false;
    bool is_outer_level = false;
};

// One file each.
std::span<const Entry> abseil_entries();
std::span<const Entry> boost_entries();
std::span<const Entry> glib_entries();
std::span<const Entry> libcxx_entries();
std::span<const Entry> libstdcxx_entries();
std::span<const Entry> protobuf_entries();
std::span<const Entry> qt_entries();
std::span<const Entry> rust_entries();

}  // namespace mi
