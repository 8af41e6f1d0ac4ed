// The result of type inference: what each block is, and what each reference is called and means.
#pragma once

#include "graph/graph.h"
#include "inference/linked_snapshot.h"
#include "inference/slots.h"

namespace mi {

// A view is the inferred type and layout of a block. Blocks that are alike share one.
struct View {
    enum class Role : uint8_t {
        untyped,
        prefix,   // it starts with a `type`, but is some larger, unknown type
        object,   // one `type`, which may end in an open array
        array,    // an array of `type`
        buffer,   // a container's elements, with room for more
        node,     // one of a container's elements, and links
        support,  // a hash table's buckets, a deque's chunk table, or a shared pointer's control block
    };
    Role role = Role::untyped;
    std::string name;  // for a container's part, the container's name
    TypeId type = no_type;
    uint64_t offset = 0;  // of the first `type` in the block
    uint64_t stride = 0;
    std::optional<Reach> part = {};  // for a container's part whose container is known
    std::string type_name = {}, type_alias = {};
    // Copied from the container's Handle.
    Handle::Lookup lookup = Handle::Lookup::position;
    NodeOrder order = {};
    TypeId key = no_type;
    uint64_t key_offset = 0;
    bool has_counts = false;  // it is a shared pointer's control block, which may contain the object
    // Such a block has no custom deleter, which might only drop another count.
    bool destroys_its_object = false;

    bool is_typed() const { return role > Role::prefix; }
    bool is_part() const { return role >= Role::buffer; }
    // A buffer without an element type is a string class's.
    bool is_text() const {
        return (role == Role::array && stride == 1) || (part == Reach::buffer && type == no_type);
    }
};

// What kind of word a reference is, according to its type or to a declaration through the hooks. The order
// matters: Label, among others, tests for ranges of these values.
enum class Hold : uint32_t {
    unknown,      // a word of untyped memory, or of a union with several pointers
    pointer,      // a raw pointer, which may own
    owner,        // a container's or a unique_ptr's pointer
    shared,       // a shared_ptr's pointer to the object
    counts,       // a shared_ptr's pointer to the control block
    ref,          // a declared reference
    value,        // a declared value, which is copied on write
    weak,         // a weak_ptr's pointer to the object
    weak_counts,  // a weak_ptr's pointer to the control block
    link,         // a link between a container's parts
    integer,      // a number that is as wide as a pointer
    bytes,        // text, or smaller numbers
    stale,        // padding, or a slot that is not in use
    borrow,       // a declared borrow
    within,       // from a declared piece to the block or mapping that it lies in
    leftover,     // probably left from an earlier value, or from an earlier use of a block of glibc's
};

// What inference knows about one reference: its path in the source object, and its kind.
struct Label {
    static constexpr PathId most_paths = 1 << 27;
    uint32_t path : 27;
    uint32_t named : 1;  // the source's type is known, even if the path is empty
    Hold hold : 4;

    Label() : path(0), named(0), hold(Hold::unknown) {}
    Label(PathId id, Hold kind) : path(id < most_paths ? id : 0), named(1), hold(kind) {}

    bool owns() const { return hold >= Hold::owner && hold <= Hold::value; }
    bool is_no_pointer() const { return hold >= Hold::integer && hold <= Hold::stale; }
    bool is_declared() const { return hold == Hold::ref || hold == Hold::value || hold == Hold::borrow; }
};

struct ByteRange {
    uint64_t begin = 0;
    uint64_t end = 0;

    bool contains(uint64_t offset) const { return offset >= begin && offset < end; }
};

// A container is treated as holding each of its nodes and chunks directly, however they are linked. An extra
// reference to `node` is therefore added next to the real reference `beside`.
struct ContainedNode {
    Edge beside;
    Node node;
};

// How certain it is that the words of a block that are labelled stale really hold nothing.
enum class Trust : uint8_t {
    firm,
    // Certain unless something else points at the block: an iterator may be moving the elements out, or an
    // untyped word may be a shared pointer.
    unless_pointed_at,
    shaky,  // the container's length may be out of date
};

struct Length {
    uint64_t elements = 0;
    uint64_t unused_bytes = 0;
    uint64_t first = 0;  // the slot of a ring's first element
};

struct Typing {
    std::deque<View> views{1};
    std::vector<uint32_t> view_of;  // by block; empty if nothing is typed
    NameTable paths;
    std::vector<Label> labels;                   // by edge; empty if nothing is typed
    std::vector<ContainedNode> contained_nodes;  // by rising `beside`
    std::unordered_map<Node, ByteRange> in_use;  // the used bytes of each buffer that is not full
    std::unordered_map<Node, Length> lengths;    // of the buffers whose length a number or control bytes give
    std::unordered_map<Node, Trust> trust;       // where it is not firm
    // By block: a smart pointer or container owns it, alone or with others.
    Bits has_sole_owner, has_sharers;
    Bits is_control_block;  // by block
    // By block: a shared_ptr or weak_ptr is known to lead to it, so only words of that shape can own it.
    Bits has_shared_ptr;
    Bits expired;  // by block: it has reference counts, and only weak pointers keep it
    // One part of each container that seems to share many elements with another, because unused slots in one
    // of the two still have their old pointers.
    std::vector<Node> contested;
    // By view: the number of references in slots that may or may not be in use.
    std::vector<uint64_t> unsure_slots;

    const View& view(Node node) const { return views[node < view_of.size() ? view_of[node] : 0]; }
    Label label(Edge edge) const { return edge < labels.size() ? labels[edge] : Label{}; }
    const std::string& path(Edge edge) const { return paths.names()[label(edge).path]; }
};

// A root of known type.
struct Variable {
    struct Word {
        uint64_t offset;
        Edge edge;
    };
    TypeId type = no_type;
    std::string name;         // a local's name; empty for a global, which is a root of its own
    std::vector<Word> words;  // by rising offset
    uint64_t address = 0;     // of a global or a thread-local, in a snapshot with contents
};

}  // namespace mi
