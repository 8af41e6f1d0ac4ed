// Boost's smart pointers, Boost.Container, Boost.MultiIndex, and its optional and any.
#include "libraries/entry.h"

namespace mi {
namespace {

using Kind = Wrapping::Kind;

constexpr Entry boost_table[] = {
    {"boost::container::small_vector", Sequence{.reach = Reach::buffer,
                                                .data = "m_holder.m_start*",
                                                .inline_elements = "m_storage_start",
                                                .counted = {"m_holder.m_size"}}},
    {"boost::container::vector boost::container::flat_map "
     "boost::container::flat_multimap boost::container::flat_set boost::container::flat_multiset",
     Sequence{.reach = Reach::buffer, .data = "m_holder.m_start*", .counted = {"m_holder.m_size"}}},

    {"boost::container::list",
     Linked{.first = "next_*", .element = "<0>", .link_bytes = 16, .order = NodeOrder::list()}},
    {"boost::container::slist",
     Linked{.first = "next_*", .element = "<0>", .link_bytes = 8, .order = NodeOrder::list()}},
    // The colour of a node is a bit in its pointer to its parent.
    {"boost::container::map boost::container::multimap boost::container::set boost::container::multiset",
     Linked{.first = "parent_*",
            .element = "m_icont.<0>.<0>.<0>",
            .link_bytes = 24,
            .order = NodeOrder::tree(8, 16)}},
    // Each index adds its links after the element. A hashed or random-access index also has an array.
    {"boost::multi_index::multi_index_container", Linked{.reach = Reach::indexed_nodes,
                                                         .first = "member*",
                                                         .element = "<0>",
                                                         .buckets = "spc+.data_",
                                                         .tables = 1,
                                                         .header_is_node = true}},

    {"boost::scoped_ptr", Unique{.pointer = "px"}},
    {"boost::scoped_array", Unique{.pointer = "px", .is_array = true}},
    {"boost::any", Unique{.reach = Reach::functor, .pointer = "content"}},
    {"boost::intrusive_ptr", Shared{.pointer = "px"}},
    {"boost::shared_ptr", Shared{.pointer = "px", .counts = "pi_"}},
    {"boost::shared_array", Shared{.pointer = "px", .counts = "pi_", .is_array = true}},
    {"boost::weak_ptr", Weak{.pointer = "px", .counts = "pi_"}},

    {"boost::optional", Wrapper{Kind::optional, "m_storage", "<0>"}},
    {"boost::optional", Tagging{.tag = "m_initialized", .first = "m_storage", .inner = "<0>"}},
    // make_shared keeps the object in a deleter, whose flag tells whether it has been constructed.
    {"boost::detail::sp_counted_impl_pd", Wrapper{Kind::counted_object, "del.storage_", "del.<0>"},
     "del.initialized_"},
    {"boost::detail::sp_counted_impl_p boost::detail::sp_counted_impl_pd", Wrapper{Kind::counts, "px_|ptr"}},
};

}  // namespace

std::span<const Entry> boost_entries() { return boost_table; }

}  // namespace mi
