// Protocol Buffers' arena, which has a chain of blocks for each thread that has used it.
#include "libraries/entry.h"

namespace mi {
namespace {

constexpr Entry entries[] = {
    {"google::protobuf::Arena",
     Linked{.reach = Reach::arenas, .first = "threads_", .links = {"head_", "next_"}}},
};

}  // namespace

std::span<const Entry> protobuf_entries() { return entries; }

}  // namespace mi
