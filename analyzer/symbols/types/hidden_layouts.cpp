#include "symbols/types/hidden_layouts.h"

#include <algorithm>

namespace mi {
namespace {

constexpr HiddenLayout layouts[] = {
    // libstdc++'s memory resources
    {"std::pmr::monotonic_buffer_resource", 64, {{{"_M_head", 56, "std::pmr::_Chunk"}}}},
    {"std::pmr::_Chunk", 16, {{{"_M_next", 8, "std::pmr::_Chunk"}}}},
    {"std::pmr::unsynchronized_pool_resource", 72, {{{"_M_pools", 64, "std::pmr::pool"}}}},
    {"std::pmr::synchronized_pool_resource", 136, {{{"_M_tpools", 72, "std::pmr::thread_pools"}}}},
    {"std::pmr::thread_pools",
     32,
     {{{"pools", 8, "std::pmr::pool"},
       {"prev", 16, "std::pmr::thread_pools"},
       {"next", 24, "std::pmr::thread_pools"}}}},
    {"std::pmr::pool", 24, {{{"_M_chunks", 0, "std::pmr::pool_chunk"}}}},
    {"std::pmr::pool_chunk", 24, {{{"_M_p", 16}}}},

    // GLib
    {"GArray", 40, {{{"data", 0}}}},
    {"GByteArray", 40, {{{"data", 0}}}},
    {"GPtrArray", 32, {{{"pdata", 0}}}},
    {"GHashTable", 96, {{{"keys", 32}, {"hashes", 40}, {"values", 48}}}},
    {"GTree", 48, {{{"root", 0, "GTreeNode"}}}},
    {"GTreeNode", 40, {{{"left", 16, "GTreeNode"}, {"right", 24, "GTreeNode"}}}},

    // Protocol Buffers
    {"google::protobuf::internal::TaggedStringPtr", 8, {{{"ptr_", 0, "std::string"}}}},
};

}  // namespace

const HiddenLayout* hidden_layout_of(std::string_view name) {
    if (name.starts_with("_G")) name.remove_prefix(1);  // GLib's tags
    const auto* layout = std::ranges::find(layouts, name, &HiddenLayout::name);
    return layout != std::end(layouts) ? layout : nullptr;
}

}  // namespace mi
