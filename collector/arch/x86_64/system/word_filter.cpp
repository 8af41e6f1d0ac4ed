// AVX2 keeps up with memory, and unlike AVX-512 it does not lower the clock of the cores that the program
// runs on.
#include "system/word_filter.h"

#include <immintrin.h>

#include <cstring>

namespace mi::system {
namespace {

[[gnu::target("avx2")]] uint64_t filter_words_with_avx2(uintptr_t address, ValueBounds bounds) {
    // AVX2 compares only signed numbers. With their top bits flipped, unsigned ones have that order.
    constexpr uint64_t top_bit = uint64_t{1} << 63;
    constexpr size_t lanes = sizeof(__m256i) / sizeof(uint64_t);
    const __m256i lowest = _mm256_set1_epi64x(static_cast<int64_t>(bounds.lowest ^ top_bit));
    const __m256i span = _mm256_set1_epi64x(static_cast<int64_t>(bounds.span ^ top_bit));
    uint64_t refused = 0;
#pragma GCC unroll 16
    for (size_t index = 0; index < filtered_words / lanes; index++) {
        const __m256i words = _mm256_loadu_si256(pointer_to<const __m256i>(address) + index);
        const __m256i beyond = _mm256_cmpgt_epi64(_mm256_sub_epi64(words, lowest), span);
        refused |= static_cast<uint64_t>(_mm256_movemask_pd(_mm256_castsi256_pd(beyond))) << (index * lanes);
    }
    return ~refused;
}

[[gnu::target("avx2")]] bool is_all_zero_with_avx2(Range range) {
    constexpr size_t step = filtered_words * sizeof(uint64_t);
    for (uintptr_t address = range.begin; address < range.end; address += step) {
        __m256i even = _mm256_setzero_si256(), odd = even;
#pragma GCC unroll 8
        for (size_t index = 0; index < step / sizeof(__m256i); index += 2) {
            even |= _mm256_loadu_si256(pointer_to<const __m256i>(address) + index);
            odd |= _mm256_loadu_si256(pointer_to<const __m256i>(address) + index + 1);
        }
        if (_mm256_testz_si256(even | odd, even | odd) == 0) return false;
    }
    return true;
}

}  // namespace

uint64_t filter_words_singly(uintptr_t address, ValueBounds bounds) {
    uint64_t admitted = 0;
    for (size_t index = 0; index < filtered_words; index++)
        admitted |= uint64_t{bounds.admit(word_at(address + index * sizeof(uintptr_t)))} << index;
    return admitted;
}

bool is_all_zero(Range range) {
    const auto* bytes = pointer_to<const char>(range.begin);
    if (word_at(range.begin) != 0) return false;
    __builtin_cpu_init();
    return __builtin_cpu_supports("avx2") ? is_all_zero_with_avx2(range)
                                          : memcmp(bytes, bytes + 1, range.size() - 1) == 0;
}

WordFilter fastest_word_filter() {
    __builtin_cpu_init();
    return __builtin_cpu_supports("avx2") ? filter_words_with_avx2 : filter_words_singly;
}

}  // namespace mi::system
