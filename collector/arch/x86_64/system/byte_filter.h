// Finds the bytes that may be the sixth byte (bits 40 to 47 of the address) of a tagged, shifted or unaligned
// pointer. All heap addresses have nearly the same value there; see scan/disguised.h.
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

    // Tests the `width` bytes at `address`, which must be aligned to `width`. Bit N of the result is set if
    // byte N is wanted and passes a test that depends on its position. A word's sixth byte passes if a tag
    // follows it, and a word's last byte always. Any other passes if two zero bytes follow it; bytes beyond
    // this group count as zero.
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
