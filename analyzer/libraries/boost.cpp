// Boost's smart pointers, Boost.Container, Boost.MultiIndex, Boost.Unordered, and its optional and any.
#include "libraries/entry.h"

namespace mi {
namespace {

using Kind = Wrapping::Kind;

// Boost.Unordered's bucket array leads to its nodes, each of which starts with a link and its bucket's
// number.
constexpr Linked hashed_nodes_of(MemberPath element, MemberPath allocator) {
    return {.reach = Reach::indexed_nodes,
            .first = "table_.buckets_*",
            .element = element,
            .link_bytes = 16,
            .tables = 1,
            .default_allocator = allocator};
}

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
    // Versions without `bucket_info_` lay their nodes out differently. A map accepts an allocator of any
    // type, so only one of pairs tells its element.
    {"boost::unordered::unordered_map boost::unordered::unordered_multimap",
     hashed_nodes_of("<4>.<0>", "<4>"), "table_.allocators_.<1>.<0>.bucket_info_ <4>.<0>.second"},
    {"boost::unordered::unordered_set boost::unordered::unordered_multiset", hashed_nodes_of("<0>", "<3>"),
     "table_.allocators_.<1>.<0>.bucket_info_"},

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
