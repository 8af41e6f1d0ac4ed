// GCC's standard library, in both of its ABIs and in debug mode.
#include "libraries/entry.h"

namespace mi {
namespace {

using Kind = Wrapping::Kind;

constexpr Entry libstdcxx_table[] = {
    {"std::basic_string", Sequence{.reach = Reach::string, .data = "_M_p", .may_be_pooled = true},
     "_M_resource"},
    {"std::basic_string", Sequence{.reach = Reach::string, .data = "_M_p"},
     "_M_string_length|_M_length_and_buffer"},
    // In the old copy-on-write ABI, the length, the capacity and a reference count precede the characters.
    {"std::basic_string",
     Sequence{.reach = Reach::text, .data = "_M_p", .header_bytes = 24, .is_shared = true}},
    {"std::vector", Sequence{.data = "_M_start", .bounds = {"_M_finish"}, .has_bits = true},
     "_M_finish._M_offset"},
    {"std::vector", Sequence{.data = "_M_start", .bounds = {"_M_finish", "_M_end_of_storage"}}},
    {"std::deque",
     Sequence{.reach = Reach::deque,
              .data = "_M_map",
              .element = "<0>",
              .bounds = {"_M_start._M_node", "_M_finish._M_node", "_M_start._M_cur", "_M_finish._M_cur"}}},

    {"std::list", Linked{.first = "_M_next", .element = "<0>", .link_bytes = 16, .order = NodeOrder::list()}},
    {"std::forward_list",
     Linked{.first = "_M_next", .element = "<0>", .link_bytes = 8, .order = NodeOrder::list()}},
    {"std::map std::multimap std::set std::multiset", Linked{.first = "_M_header._M_parent",
                                                             .element = "_M_t.<1>",
                                                             .link_bytes = 32,
                                                             .order = NodeOrder::tree(16, 24)}},
    {"std::unordered_map std::unordered_multimap std::unordered_set std::unordered_multiset",
     Linked{.first = "_M_before_begin._M_nxt",
            .element = "_M_h.<1>",
            .link_bytes = 8,
            .buckets = "_M_buckets",
            .order = NodeOrder::list()}},

    // The deleter's member has the same name as the pointer's.
    {"std::unique_ptr", Unique{.pointer = "_M_head_impl*", .deleter = "<1>"}},
    {"std::function", Unique{.reach = Reach::functor, .pointer = "_M_functor._M_object"}},
    {"std::any", Unique{.reach = Reach::functor, .pointer = "_M_storage._M_ptr"}},
    {"std::shared_ptr std::__shared_ptr", Shared{.pointer = "_M_ptr", .counts = "_M_pi"}},
    {"std::weak_ptr std::__weak_ptr", Weak{.pointer = "_M_ptr", .counts = "_M_pi"}},

    // The private structures of these memory resources are described in symbols/types/hidden_layouts.cpp.
    {.names = "std::pmr::monotonic_buffer_resource",
     .shape = Linked{.reach = Reach::arenas, .first = "_M_head", .links = {"", "_M_next"}},
     .is_pool = true},
    {.names = "std::pmr::synchronized_pool_resource",
     .shape = Linked{.reach = Reach::records, .first = "_M_tpools", .links = {"prev", "next"}},
     .is_pool = true},
    {.names =
         "std::pmr::unsynchronized_pool_resource std::pmr::thread_pools std::pmr::pool std::pmr::pool_chunk",
     .shape = Sequence{.reach = Reach::buffer, .data = "_M_pools|pools|_M_chunks|_M_p"},
     .is_pool = true},

    {"__gnu_cxx::__aligned_buffer __gnu_cxx::__aligned_membuf", Wrapper{Kind::storage, "_M_storage", "<0>"}},
    {"std::optional", Wrapper{Kind::optional, "_M_value"}},
    {"std::_Sp_counted_ptr_inplace", Wrapper{Kind::counted_object, "_M_storage", "_M_storage.<0>"}},
    {"std::_Sp_counted_ptr std::_Sp_counted_deleter", Wrapper{Kind::counts, "_M_ptr"}},
    {"std::_List_node std::_Fwd_list_node std::_Rb_tree_node std::__detail::_Hash_node",
     Wrapper{Kind::node, "_M_storage", "_M_storage.<0>"}},

    {"std::basic_string", Spanning{.data = "_M_p", .rest = {.length = {8, 8}}}, "_M_length_and_buffer"},
    {"std::basic_string", Spanning{"_M_p", "_M_string_length"}},
    {"std::basic_string", Spanning{.data = "_M_p", .rest = {.length = {-24, 8}, .is_length_in_block = true}}},
    {"std::basic_string_view std::string_view", Spanning{"_M_str", "_M_len"}},
    {"std::span", Spanning{.data = "_M_ptr", .length = "_M_extent_value", .is_text = false}},
    {"std::optional", Tagging{"_M_engaged", "_M_value"}},
    {"std::variant", Tagging{"_M_index", "_M_first._M_storage", "_M_rest"}},
};

}  // namespace

std::span<const Entry> libstdcxx_entries() { return libstdcxx_table; }

}  // namespace mi
