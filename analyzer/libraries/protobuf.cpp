// Protocol Buffers. Submessages need no entry, since a message's destructor shows that it owns them. For a
// message on an arena, all of these pointers are interior pointers into the arena's blocks, and own nothing.
#include "libraries/entry.h"

namespace mi {
namespace {

constexpr uint64_t allocated_on_heap = 2;  // in the low bits of a string's address

constexpr Entry protobuf_table[] = {
    // An arena has a chain of blocks for each thread that has used it.
    {"google::protobuf::Arena",
     Linked{.reach = Reach::arenas, .first = "threads_", .links = {"head_", "next_"}}},
    {"google::protobuf::internal::ArenaStringPtr", Unique{.pointer = "ptr_", .tag = allocated_on_heap}},
    // While the capacity is 0, this pointer points at the field's arena instead. GCC's DWARF omits the
    // template argument, so the entry names no element type.
    {"google::protobuf::RepeatedField", Sequence{.reach = Reach::buffer,
                                                 .data = "arena_or_elements_",
                                                 .header_bytes = word_size,
                                                 .may_be_stale = true,
                                                 .counted = {"current_size_"}}},
    {"google::protobuf::RepeatedPtrField", Sequence{.reach = Reach::boxes,
                                                    .data = "rep_",
                                                    .element = "<0>",
                                                    .skipped_bytes = word_size,
                                                    .counted = {.length = "current_size_",
                                                                .meaning = Numbers::Meaning::before_kept,
                                                                .has_pointers = true}}},
    {"google::protobuf::Map", Linked{.reach = Reach::indexed_nodes,
                                     .first = "table_",
                                     .element = "<1>",
                                     .key = "<0>",
                                     .tables = 1,
                                     .trailing_bytes = word_size,
                                     .has_power_of_two_buckets = true}},
};

}  // namespace

std::span<const Entry> protobuf_entries() { return protobuf_table; }

}  // namespace mi
