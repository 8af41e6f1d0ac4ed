// Rust's standard library.
#include "libraries/entry.h"

namespace mi {
namespace {

using Kind = Wrapping::Kind;

constexpr Entry entries[] = {
    {"alloc::string::String", Sequence{.data = "vec.buf", .element = "vec.<0>"}},
    {"alloc::vec::Vec alloc::collections::vec_deque::VecDeque", Sequence{.data = "buf", .element = "<0>"}},
    {"alloc::collections::btree::map::BTreeMap", Linked{.first = "root.node"}},
    {"std::collections::hash::map::HashMap std::collections::hash::set::HashSet",
     FlatTable{.reach = Reach::control_bytes, .data = "table.ctrl", .element = "table.<0>"}},

    {"alloc::boxed::Box", Unique{.is_array = true}, "length"},
    {"alloc::boxed::Box", Unique{}},
    {"alloc::sync::Arc alloc::rc::Rc", Shared{.counts = "ptr"}},
    {"alloc::sync::Weak alloc::rc::Weak", Weak{.counts = "ptr"}},

    {"alloc::sync::ArcInner", Wrapper{Kind::counted_object, "data"}},
    {"alloc::rc::RcBox alloc::rc::RcInner", Wrapper{Kind::counted_object, "value"}},
};

}  // namespace

std::span<const Entry> rust_entries() { return entries; }

}  // namespace mi
