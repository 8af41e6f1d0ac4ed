#include "ownership/evidence.h"

namespace mi {
namespace {

// The weight of a rule as evidence. -1 if destructors cannot change it, as for a container's pointer.
int weight_of(EdgeRule rule) {
    switch (rule) {
        case EdgeRule::untyped_word:
        case EdgeRule::raw_pointer:
            return 0;
        case EdgeRule::left_alone:
        case EdgeRule::unreleased_element:
            return 1;
        case EdgeRule::may_be_released:
            return 2;
        case EdgeRule::given_to_callback:
        case EdgeRule::outranked:
        // A node whose container is unknown, and a number that holds an address, own only if they are seen
        // freed.
        case EdgeRule::link:
        case EdgeRule::integer:
        case EdgeRule::text_word:
            return 3;
        case EdgeRule::guarded_release:
            return 4;
        case EdgeRule::released_from_slot:
            return 5;
        case EdgeRule::released:
            return 6;
        default:
            return -1;
    }
}

// "~Storage" for "app::Storage::~Storage".
std::string shortened(const std::string& function) {
    const size_t scope_end = function.rfind("::~");
    return scope_end == std::string::npos ? function : function.substr(scope_end + 2);
}

template <class IsBefore>
uint32_t count_leading(uint32_t size, IsBefore is_before) {
    uint32_t low = 0;
    for (uint32_t high = size; low < high;) {
        const uint32_t middle = low + (high - low) / 2;
        if (is_before(middle)) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

}  // namespace

// Declared edges come after the scanned ones.
Pointers::Pointers(const References& references, const Typing& typing, Node block)
    : Words(references, block) {
    keep_first(count_leading(size(), [&](uint32_t index) {
        const Label label = typing.label(edge(index));
        return !label.is_declared() && label.hold != Hold::within;
    }));
}

uint32_t Pointers::first_from(uint64_t wanted) const {
    return count_leading(size(), [&](uint32_t index) { return offset(index) < wanted; });
}

void Evidence::note(Edge edge, EdgeRule rule, const Releases* function, bool is_holders_own) {
    const int known = weight_of(reasons_[edge].rule);
    const bool is_equal_reason = reasons_[edge].rule == rule && is_holders_own;
    if (known < 0 || (known >= weight_of(rule) && !is_equal_reason)) return;
    const auto [entry, is_new] = ids_.try_emplace({rule, function}, Reasons::plain(rule));
    if (is_new && function != nullptr) entry->second = reasons_.add(rule, shortened(function->function));
    reasons_.of_edge[edge] = entry->second;
}

}  // namespace mi
