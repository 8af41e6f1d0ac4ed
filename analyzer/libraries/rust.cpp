// Rust's standard library, and the crates that it is made from. The compiler orders a structure's fields as
// it likes, so no offset is fixed but those of ArcInner and RcBox, which are laid out as in C.
#include "libraries/entry.h"

namespace mi {
namespace {

using Kind = Wrapping::Kind;

constexpr uint64_t two_counts = 16;

constexpr Linked b_tree_of(MemberPath key, MemberPath value) {
    return {.reach = Reach::tree,
            .first = "root.node",
            .element = value,
            .links = {"parent"},
            .key = key,
            .arrays = {"keys", "vals"},
            .node_length = "len"};
}

constexpr Entry rust_table[] = {
    {"alloc::string::String", Sequence{.data = "vec.buf", .element = "vec.<0>", .counted = {"vec.len"}}},
    {"alloc::vec::Vec alloc::collections::binary_heap::BinaryHeap",
     Sequence{.data = "buf", .element = "<0>", .counted = {"len"}}},
    {"alloc::collections::vec_deque::VecDeque",  // before Rust 1.67
     Sequence{.data = "buf", .element = "<0>", .counted = {"head", "tail", Numbers::Meaning::end_of_ring}},
     "tail"},
    {"alloc::collections::vec_deque::VecDeque",
     Sequence{.data = "buf", .element = "<0>", .counted = {"len", "head"}}},
    {"alloc::collections::linked_list::LinkedList",
     Linked{.reach = Reach::records, .first = "head", .links = {"next", "prev"}, .order = NodeOrder::list()}},
    {"alloc::collections::btree::map::BTreeMap", b_tree_of("<0>", "<1>")},
    {"alloc::collections::btree::set::BTreeSet", b_tree_of("map.<0>", "map.<1>")},
    {"std::collections::hash::map::HashMap hashbrown::map::HashMap",
     FlatTable{.reach = Reach::control_bytes, .data = "table.ctrl", .element = "table.<0>"}},
    {"std::collections::hash::set::HashSet hashbrown::set::HashSet",
     FlatTable{.reach = Reach::control_bytes, .data = "table.ctrl", .element = "<0>"}},
    {"hashbrown::raw::RawTable hashbrown::raw::inner::RawTable",
     FlatTable{.reach = Reach::control_bytes, .data = "ctrl", .element = "<0>"}},

    {"alloc::boxed::Box", Unique{.is_array = true}, "length"},
    {"alloc::boxed::Box", Unique{}},
    {"alloc::sync::Arc alloc::rc::Rc",
     Sequence{.reach = Reach::buffer,
              .data = "ptr",
              .element = "<0>",
              .is_shared = true,
              .skipped_bytes = two_counts},
     "ptr.length"},
    {"alloc::sync::Arc alloc::rc::Rc", Shared{.counts = "ptr"}},
    {"alloc::sync::Weak alloc::rc::Weak", Weak{.counts = "ptr"}},
    {"alloc::sync::ArcInner", Wrapper{Kind::counted_object, "data"}},
    {"alloc::rc::RcBox alloc::rc::RcInner", Wrapper{Kind::counted_object, "value"}},

    {"alloc::string::String",
     Spanning{.data = "vec.buf", .length = "vec.len", .rest = {.character_size = 1}}},
    {"& alloc::boxed::Box", Spanning{.data = "data_ptr", .length = "length", .is_text = false}, "data_ptr*"},
    {"alloc::sync::Arc alloc::rc::Rc", Spanning{.data = "ptr",
                                                .length = "ptr.length",
                                                .rest = {.skipped_bytes = two_counts},
                                                .is_text = false,
                                                .element = "<0>"}},

    // A channel's messages are attributed to its receiver. A sender only keeps alive the block that both
    // share.
    {"std::sync::mpsc::Sender std::sync::mpsc::SyncSender crossbeam_channel::channel::Sender",
     Weak{.counts = "inner|flavor"}},
    {"std::sync::mpmc::counter::Receiver crossbeam_channel::counter::Receiver", Shared{.counts = "counter"}},
    {"std::sync::mpmc::list::Channel crossbeam_channel::flavors::list::Channel",
     Linked{.reach = Reach::records, .first = "head.block", .links = {"next"}}},
    // Before Rust 1.67
    {"std::sync::mpsc::spsc_queue::Queue",
     Linked{.reach = Reach::records, .first = "first", .links = {"next"}}},
    {"std::sync::mpsc::mpsc_queue::Queue",
     Linked{.reach = Reach::records, .first = "tail", .links = {"next"}}},
};

}  // namespace

std::span<const Entry> rust_entries() { return rust_table; }

}  // namespace mi
