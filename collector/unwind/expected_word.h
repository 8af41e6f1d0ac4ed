// A word that a walk has read. A later walk that finds the same words would find the same frames.
#pragma once

#include <cstdint>

namespace mi::unwind {

struct ExpectedWord {
    const uintptr_t* at;
    uintptr_t value;

    // Returns an entry that never matches, which ends a list. `tag` must not be 0.
    static ExpectedWord stop(uintptr_t tag) { return {&zero, tag}; }
    bool is_stop() const { return at == &zero; }

    static constexpr uintptr_t zero = 0;
};

// Returns the first entry whose word no longer has the expected value. Lists run from inner frames to outer
// ones, so a word is read only if a full walk would read it too. Unlike a walk's reads, these do not depend
// on each other, and take a cycle or two each.
[[gnu::always_inline]] inline const ExpectedWord* first_changed(const ExpectedWord* word) {
    constexpr int unrolled = 8;
    for (;; word += unrolled) {
#pragma GCC unroll unrolled
        for (int index = 0; index < unrolled; index++) {
            if (*word[index].at != word[index].value) [[unlikely]]
                return word + index;
        }
    }
}

}  // namespace mi::unwind
