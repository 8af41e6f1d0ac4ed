// GLib's containers. Whether one frees its elements depends on a callback, so the pointers to the elements
// keep an unknown strength. GLib's opaque structures are described in symbols/types/hidden_layouts.cpp.
#include "libraries/entry.h"

namespace mi {
namespace {

constexpr Entry glib_table[] = {
    {"GString _GString", Sequence{.reach = Reach::text, .data = "str"}},
    {"GString _GString", Spanning{"str", "len"}},
    {"GPtrArray", Sequence{.reach = Reach::buffer,
                           .data = "pdata",
                           .counted = {.hidden = {.length = 8}, .has_pointers = true}}},
    {"GArray GByteArray", Sequence{.reach = Reach::buffer, .data = "data"}},
    {"GHashTable",
     Sequence{
         .reach = Reach::buffer, .data = "values", .other_arrays = {"keys", "hashes"}, .clears_slots = true}},
    {"GTree", Linked{.reach = Reach::records, .first = "root", .links = {"left", "right"}}},
    {"GQueue _GQueue",
     Linked{.reach = Reach::records, .first = "head", .links = {"next", "prev"}, .order = NodeOrder::list()}},
    // A list is only a pointer to its first node.
    {"GList _GList", Unique{.reach = Reach::successor, .pointer = "next", .back_link = "prev"}},
    {"GSList _GSList", Unique{.reach = Reach::successor, .pointer = "next"}},
};

}  // namespace

std::span<const Entry> glib_entries() { return glib_table; }

}  // namespace mi
