// LLVM's standard library.
#include "libraries/entry.h"

namespace mi {
namespace {

using Kind = Wrapping::Kind;

// A map's nodes wrap the pair in another type, so the element type is taken from the allocator.
constexpr Entry libcxx_table[] = {
    // A short string's characters overlay a long one's pointer, and may leave an old pointer intact.
    {"std::basic_string", Sequence{.reach = Reach::text, .data = "__data_*", .may_be_stale = true}},
    {"std::vector", Sequence{.data = "__begin_", .bounds = {"__end_", "__end_cap_"}}},
    {"std::vector", Sequence{.reach = Reach::buffer, .data = "__begin_"}},  // of bool
    {"std::deque", Sequence{.reach = Reach::chunks,
                            .data = "__map_.__first_",
                            .element = "<0>",
                            .bounds = {"__map_.__begin_", "__map_.__end_"},
                            .counted = {"__size_", "__start_"}}},

    {"std::list",
     Linked{.first = "__end_.__next_", .element = "<0>", .link_bytes = 16, .order = NodeOrder::list(8)}},
    {"std::forward_list",
     Linked{
         .first = "__before_begin_.__next_", .element = "<0>", .link_bytes = 8, .order = NodeOrder::list()}},
    {"std::map std::multimap",
     Linked{
         .first = "__tree_.__left_", .element = "<3>.<0>", .link_bytes = 25, .order = NodeOrder::tree(0, 8)}},
    {"std::set std::multiset",
     Linked{.first = "__tree_.__left_", .element = "<0>", .link_bytes = 25, .order = NodeOrder::tree(0, 8)}},
    {"std::unordered_map std::unordered_multimap",
     Linked{
         .first = "__table_.__next_", .element = "<4>.<0>", .link_bytes = 16, .buckets = "__bucket_list_"}},
    {"std::unordered_set std::unordered_multiset",
     Linked{.first = "__table_.__next_", .element = "<0>", .link_bytes = 16, .buckets = "__bucket_list_"}},

    {"std::unique_ptr", Unique{.pointer = "__ptr_.__value_*", .deleter = "<1>"}},
    {"std::function", Unique{.reach = Reach::functor, .pointer = "__f_*"}},
    {"std::any", Unique{.reach = Reach::functor, .pointer = "__ptr*"}},
    {"std::shared_ptr", Shared{.pointer = "__ptr_", .counts = "__cntrl_"}},
    {"std::weak_ptr", Weak{.pointer = "__ptr_", .counts = "__cntrl_"}},

    {"std::optional", Wrapper{Kind::optional, "__val_"}},
    {"std::__value_type std::__hash_value_type", Wrapper{Kind::storage, "__cc|__cc_"}},
    {"std::__shared_ptr_emplace", Wrapper{Kind::counted_object, "__storage_", "<0>"}},
    {"std::__shared_ptr_pointer", Wrapper{Kind::counts, "__data_.__value_*"}},
    {"std::__list_node std::__forward_list_node std::__tree_node std::__hash_node",
     Wrapper{Kind::node, "__value_"}},

    {"std::basic_string",
     Spanning{.data = "__data_*", .rest = {.length = {-8, 8}, .is_short_unless_odd = true}}},
    {"std::basic_string_view std::string_view", Spanning{"__data|__data_", "__size|__size_"}},
    {"std::span", Spanning{.data = "__data|__data_", .length = "__size|__size_", .is_text = false}},
    {"std::optional", Tagging{"__engaged_", "__val_"}},
    {"std::variant", Tagging{"__index", "__head.__value", "__tail"}},
};

}  // namespace

std::span<const Entry> libcxx_entries() { return libcxx_table; }

}  // namespace mi
