#include "native_holds.h"

namespace mi::jvm {

void NativeHolds::describe(mi_hook_runtime runtime) const {
    std::unordered_set<uint64_t> of_actions, of_both;
    for (const Waiting& each : addresses_) {
        if (actions_.contains(each.source)) of_actions.insert(each.target);
    }
    for (const Waiting& each : addresses_) {
        if (!actions_.contains(each.source) && of_actions.contains(each.target)) of_both.insert(each.target);
    }
    for (const auto& [source, field, address] : addresses_) {
        const bool is_copy = actions_.contains(source) && of_both.contains(address);
        mi_hook_describe_edge(runtime, mi_hook_id(source), field, 0, reinterpret_cast<const void*>(address),
                              is_copy ? MI_HOOK_BORROW : MI_HOOK_ADDRESS);
    }
    for (const auto& [source, field, target] : edges_) {
        mi_hook_describe_edge(runtime, mi_hook_id(source), field, 0, mi_hook_id(target),
                              actions_.contains(source) ? MI_HOOK_BORROW : MI_HOOK_REF);
    }
}

}  // namespace mi::jvm
