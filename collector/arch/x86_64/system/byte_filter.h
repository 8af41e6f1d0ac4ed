// Finds the bytes that may be the sixth of a tagged, shifted or unaligned pointer.
#pragma once

#include <emmintrin.h>

#include "system/range.h"

namespace mi::system {

class SixthByteFilter {
public:
    static constexpr uintptr_t width = sizeof(__m128i);
    static constexpr unsigned sixth_of_word = 0x2020;

    // A byte is wanted if its `compared` bits are those of `value`.
    SixthByteFilter(uint8_t value, uint8_t compared)
        : value_(_mm_set1_epi8(static_cast<char>(value & compared))),
          compared_(_mm_set1_epi8(static_cast<char>(compared))) {}

    // Bit N stands for byte N of the `width` at `address`, which is a multiple of that. The sixth byte of a
    // word passes if a tag follows it, and the last always. Any other passes if two zeros follow it, as far
    // as can be seen here.
    unsigned operator()(uintptr_t address) const {
        constexpr unsigned last_of_word = 0x8080;
        const __m128i bytes = _mm_load_si128(pointer_to<const __m128i>(address));
        const unsigned wanted = _mm_movemask_epi8(_mm_cmpeq_epi8(_mm_and_si128(bytes, compared_), value_));
        const unsigned zeros = _mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_setzero_si128())) | 0x30000;
        const unsigned ends_address = ((zeros >> 1 & zeros >> 2) | last_of_word) & ~_mm_movemask_epi8(bytes);
        return wanted & (ends_address ^ sixth_of_word);
    }

private:
    __m128i value_, compared_;
};

}  // namespace mi::system
