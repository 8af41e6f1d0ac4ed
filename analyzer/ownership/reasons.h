// How strongly each reference holds its target, and why. An object is held through the strongest references
// that reach it.
#pragma once

#include <string>
#include <vector>

#include "graph/graph.h"

namespace mi {

enum class Strength : uint8_t { dead, doubtful, weak, borrow, unknown, owning };

enum class EdgeRule : uint8_t {
    untyped_word,
    raw_pointer,
    integer,
    may_be_released,
    given_to_callback,
    sole_owner,
    sharer,
    last_weak_pointer,
    released,
    released_from_slot,
    guarded_release,
    presumed_local,
    declared,
    stated_owner,
    stated_unknown,
    stated_borrow,
    stack_word,
    profilers_word,
    kernels_word,
    left_alone,
    unreleased_element,
    outranked,
    back_to_owner,
    owned_elsewhere,
    link,
    declared_borrow,
    place_in_pool,
    beside_declared_owner,
    may_be_left_over,
    weak_pointer,
    text_word,
    old_free_link,
    in_signal_table,
    slot_in_doubt,
    unused_slot,
};

Strength strength_of(EdgeRule rule);
// Whether a destructor or other freeing function was seen to free the target, at least in some objects.
inline bool is_release(EdgeRule rule) {
    return rule >= EdgeRule::released && rule <= EdgeRule::guarded_release;
}
const char* name_of(Strength strength);

struct Reason {
    EdgeRule rule = EdgeRule::untyped_word;
    std::string function = {};  // the function whose code is the evidence, if any

    // Such as "freed in Storage::~Storage".
    std::string text() const;
    // Whether the reason comes from the program's machine code. The others follow from a field's declared
    // type.
    bool is_from_code() const {
        return is_release(rule) || rule == EdgeRule::may_be_released || rule == EdgeRule::given_to_callback ||
               rule == EdgeRule::outranked || rule == EdgeRule::presumed_local ||
               rule == EdgeRule::left_alone || rule == EdgeRule::unreleased_element;
    }
};

// The reason of each edge. Edges that have the same one share it.
struct Reasons {
    using Id = uint16_t;

    Reasons();

    // The first entries are the rules without a function, in their order.
    std::vector<Reason> list;
    std::vector<Id> of_edge;

    static Id plain(EdgeRule rule) { return static_cast<Id>(rule); }
    // Once the ids have run out, the function is dropped.
    Id add(EdgeRule rule, const std::string& function);

    const Reason& operator[](Edge edge) const { return list[of_edge[edge]]; }
    Strength strength(Edge edge) const { return strength_of((*this)[edge].rule); }
    Bits weaker_than(Strength bound) const;  // by edge
};

}  // namespace mi
