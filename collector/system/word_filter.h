// Picks the words that lie in a range of values out of long runs of memory, with vector instructions where
// the processor has them.
#pragma once

#include <cstdint>

#include "system/range.h"

namespace mi::system {

// The values from `lowest` to `lowest + span`, both included.
struct ValueBounds {
    uintptr_t lowest = 0, span = 0;

    bool admit(uintptr_t value) const { return value - lowest <= span; }
};

inline constexpr size_t filtered_words = 64;

// Bit N of the result tells whether `bounds` admit word N of the `filtered_words` at `address`.
using WordFilter = uint64_t (*)(uintptr_t address, ValueBounds bounds);

uint64_t filter_words_singly(uintptr_t address, ValueBounds bounds);
WordFilter fastest_word_filter();

// The size is a multiple of `filtered_words` words.
bool is_all_zero(Range range);

}  // namespace mi::system
