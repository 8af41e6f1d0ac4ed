// What the types say about a snapshot: what each block is, and what each reference is called and means.
#pragma once

#include "graph/graph.h"
#include "inference/linked_snapshot.h"
#include "inference/slots.h"

namespace mi {

// What a block is. Blocks that are alike share one.
struct View {
    enum class Role : uint8_t {
        untyped,
        prefix,   // it starts with a `type`, but is something larger
        object,   // one `type`, which may end in an open array
        array,    // several
        buffer,   // a container's elements, with room for more
        node,     // one of a container's elements, and links
        support,  // a container's buckets or map, or a shared object's counts
    };
    Role role = Role::untyped;
    std::string name;  // a container's, for its parts
    TypeId type = no_type;
    uint64_t offset = 0;  // of the first `type` in the block
    uint64_t stride = 0;
    std::optional<Reach> part = {};  // for a container's part whose container is known
    std::string type_name = {}, type_alias = {};
    // These are its container's; see Handle.
    Handle::Lookup lookup = Handle::Lookup::position;
    NodeOrder order = {};
    TypeId key = no_type;
    uint64_t key_offset = 0;

    bool is_typed() const { return role > Role::prefix; }
    bool is_part() const { return role >= Role::buffer; }
};

enum class Hold : uint32_t {
    unknown,      // a word of untyped memory, or of a union with several pointers
    pointer,      // a raw pointer, which may own
    owner,        // a container's or a unique_ptr's
    shared,       // a shared_ptr's, to the object
    counts,       // a shared_ptr's, to the counts
    ref,          // declared
    value,        // declared, and copied on a write
    weak,         // a weak_ptr's, to the object
    weak_counts,  // a weak_ptr's, to the counts
    link,         // between a container's parts
    integer,      // a number that is as wide as a pointer
    bytes,        // text, or smaller numbers
    stale,        // padding, or a slot that is not in use
    borrow,       // declared
    within,       // from a piece to the block or mapping around it
    leftover,     // most likely from the earlier use of a block that glibc has not cleared
};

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

// A container holds each of its nodes and chunks directly, however they are linked. So it has a reference to
// each, beside the real one at `beside`.
struct ContainedNode {
    Edge beside;
    Node node;
};

// How sure it is that the stale words of a block hold nothing.
enum class Trust : uint8_t {
    firm,
    unless_pointed_at,  // an iterator may be handing out the elements, or a shared pointer may be untyped
    shaky,              // its length may be out of date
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
    std::unordered_map<Node, ByteRange> in_use;  // of the buffers that are not full
    std::unordered_map<Node, Length> lengths;    // of those whose elements a number or control bytes count
    std::unordered_map<Node, Trust> trust;       // where it is not firm
    // By block: a smart pointer or container owns it, alone or with others.
    Bits has_sole_owner, has_sharers;
    Bits expired;  // by block: it has counts, and only weak pointers own it
    // A part of each container that shares many of its elements with another, since a slot in one of them is
    // left over.
    std::vector<Node> contested;
    // By view: the references in slots of which it is unknown whether they are in use.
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
    std::string name;         // of a local; empty for a global, which is a root of its own
    std::vector<Word> words;  // by rising offset
    uint64_t address = 0;     // of a global or a thread-local, in a snapshot with contents
};

}  // namespace mi
