#pragma once

#include <compare>

namespace mi::code {

// What a free depends on, besides the pointer not being null.
struct Condition {
    bool is_guarded = false;  // by a number in the pointer's holder, such as a flag or a union's tag
    bool is_counted = false;  // by a count in its target or beside that, so there may be other owners

    // NOLINTNEXTLINE(modernize-use-nullptr): it takes the comparison with 0 for one with a pointer
    auto operator<=>(const Condition&) const = default;
    Condition& operator|=(Condition other) {
        is_guarded = is_guarded || other.is_guarded;
        is_counted = is_counted || other.is_counted;
        return *this;
    }
};

}  // namespace mi::code
