// A word that a walk has read. A later walk that finds the same words would find the same frames.
#pragma once

#include <cstdint>

namespace mi::unwind {

struct ExpectedWord {
    const uintptr_t* at;
    uintptr_t value;

    // One that never holds, to end a list. `tag` is not 0.
    static ExpectedWord stop(uintptr_t tag) { return {&zero, tag}; }
    bool is_stop() const { return at == &zero; }

    static constexpr uintptr_t zero = 0;
};

// Lists run from inner frames to outer ones, so a word is read only if a full walk would read it. Unlike a
// walk's, these reads do not wait for each other, and take a cycle or two each.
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
