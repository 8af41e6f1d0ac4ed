#include "native_holds.h"

#include <algorithm>

namespace mi::jvm {

void NativeHolds::describe(mi_hook_runtime runtime) const {
    // A wrapper may keep the address after aligning it to a page.
    constexpr uint64_t page = 4096;
    std::vector<uint64_t> of_wrappers;
    for (const Waiting& each : addresses_) {
        if (!actions_.contains(each.source)) of_wrappers.push_back(each.target);
    }
    std::ranges::sort(of_wrappers);
    const auto has_wrapper = [&](uint64_t address) {
        return std::ranges::binary_search(of_wrappers, address) ||
               std::ranges::binary_search(of_wrappers, (address | (page - 1)) + 1);
    };
    for (const auto& [source, field, address] : addresses_) {
        const bool is_copy = actions_.contains(source) && has_wrapper(address);
        mi_hook_describe_edge(runtime, mi_hook_id(source), field, 0, reinterpret_cast<const void*>(address),
                              is_copy ? MI_HOOK_BORROW : MI_HOOK_ADDRESS);
    }
    for (const auto& [source, field, target] : edges_) {
        mi_hook_describe_edge(runtime, mi_hook_id(source), field, 0, mi_hook_id(target),
                              actions_.contains(source) ? MI_HOOK_BORROW : MI_HOOK_REF);
    }
}

}  // namespace mi::jvm
