// Abseil's containers. A map's slot is a union of two kinds of pair, so the element type is taken from the
// allocator's template argument.
#include "libraries/entry.h"

namespace mi {
namespace {

// A B-tree node starts with its parent pointer and four one-byte counts. The third is its number of elements.
constexpr uint64_t node_header = 12;
constexpr NumberPlace node_length{10, 1};

constexpr Entry abseil_table[] = {
    {"absl::flat_hash_map", FlatTable{.data = "slots_", .element = "<4>.<0>"}},
    {"absl::flat_hash_set", FlatTable{.data = "slots_", .element = "<0>"}},
    {"absl::node_hash_map", FlatTable{.reach = Reach::boxed_slots, .data = "slots_", .element = "<4>.<0>"}},
    {"absl::node_hash_set", FlatTable{.reach = Reach::boxed_slots, .data = "slots_", .element = "<0>"}},
    {"absl::btree_map absl::btree_multimap", Linked{.reach = Reach::tree,
                                                    .first = "root_",
                                                    .element = "<3>.<0>",
                                                    .link_bytes = node_header,
                                                    .hidden_node_length = node_length}},
    {"absl::btree_set absl::btree_multiset", Linked{.reach = Reach::tree,
                                                    .first = "root_",
                                                    .element = "<0>",
                                                    .link_bytes = node_header,
                                                    .hidden_node_length = node_length}},
    {"absl::InlinedVector",
     Sequence{.reach = Reach::small_buffer,
              .data = "allocated_data",
              .inline_elements = "inlined_data",
              .counted = {.length = "metadata_", .meaning = Numbers::Meaning::above_flag}}},
    {"absl::Cord", Unique{.reach = Reach::rope, .pointer = "rep*"}},
    {"absl::string_view", Spanning{"ptr_", "length_"}},
};

}  // namespace

std::span<const Entry> abseil_entries() { return abseil_table; }

}  // namespace mi
