#pragma once

#include <compare>

namespace mi::code {

// What a free depends on, besides the pointer not being null.
struct Condition {
    bool is_guarded = false;  // by a number in the object that has the pointer, such as a flag or a tag
    bool is_counted = false;  // by a reference count in or beside the target, so there may be other owners

    // NOLINTNEXTLINE(modernize-use-nullptr): it takes the comparison with 0 for one with a pointer
    auto operator<=>(const Condition&) const = default;
    Condition& operator|=(Condition other) {
        is_guarded = is_guarded || other.is_guarded;
        is_counted = is_counted || other.is_counted;
        return *this;
    }
};

}  // namespace mi::code
