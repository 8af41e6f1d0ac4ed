// The words of a range whose values lie between the lowest and the highest object. Only they can be
// references.
#pragma once

#include <bit>

#include "system/word_filter.h"

namespace mi::scan {

class Candidates {
public:
    explicit Candidates(system::ValueBounds bounds) : bounds_(bounds) {}

    bool admit(uintptr_t value) const { return bounds_.admit(value); }

    // Calls `visit(address)` for each such aligned word, by rising address.
    template <class Visit>
    [[gnu::always_inline]] void for_each_in(system::Range range, Visit visit) const {
        constexpr uintptr_t word = sizeof(void*), stride = system::filtered_words * word;
        const system::ValueBounds bounds = bounds_;
        uintptr_t at = (range.begin + word - 1) & ~(word - 1);
        for (; at + stride <= range.end; at += stride) {
            // The processor's own prefetching stops at the end of each page.
            if (at + system::page_size < range.end)
                system::prefetch({at + system::page_size, at + system::page_size + stride});
            for (uint64_t rest = filter_(at, bounds); rest != 0; rest &= rest - 1)
                visit(at + std::countr_zero(rest) * word);
        }
        for (; at + word <= range.end; at += word) {
            if (bounds.admit(system::word_at(at))) visit(at);
        }
    }

private:
    system::ValueBounds bounds_;
    system::WordFilter filter_ = system::fastest_word_filter();
};

}  // namespace mi::scan
