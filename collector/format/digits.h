// Numbers as text, eight digits at a time in one register. A snapshot is mostly numbers, and std::to_chars
// branches on each one's length.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>

namespace mi::format {
namespace detail {

static_assert(std::endian::native == std::endian::little);

inline constexpr uint64_t each_byte = 0x0101010101010101;

// Returns eight decimal digits, one value in each byte, with the leading digit in the lowest. The number is
// split into groups of four, two and one digits, all groups at once. Multiplying by 2^20 / 100 and 2^10 / 10
// and shifting replaces the divisions.
inline uint64_t decimal_digits(uint32_t value) {
    const uint64_t halves = value / 10'000 | uint64_t{value % 10'000} << 32;
    const uint64_t hundreds = (halves * 10'486 >> 20) & 0x0000007f0000007f;
    const uint64_t quarters = hundreds | (halves - hundreds * 100) << 16;
    const uint64_t tens = (quarters * 103 >> 10) & 0x000f000f000f000f;
    return tens | (quarters - tens * 10) << 8;
}

inline uint64_t hexadecimal_digits(uint32_t value) {
    uint64_t spread = value;
    spread = (spread | spread << 16) & 0x0000ffff0000ffff;
    spread = (spread | spread << 8) & 0x00ff00ff00ff00ff;
    spread = (spread | spread << 4) & 0x0f0f0f0f0f0f0f0f;
    const uint64_t is_letter = (spread + 6 * each_byte) >> 4 & each_byte;
    return __builtin_bswap64(spread + is_letter * ('a' - '0' - 10));
}

inline char* put_all(char* at, uint64_t digits) {
    digits += '0' * each_byte;
    memcpy(at, &digits, sizeof digits);
    return at + sizeof digits;
}

inline char* put_without_leading_zeroes(char* at, uint64_t digits) {
    constexpr uint64_t last_digit = uint64_t{1} << 56;
    const int zeroes = std::countr_zero(digits | last_digit) / 8;
    return put_all(at, digits >> zeroes * 8) - zeroes;
}

inline constexpr uint64_t eight_digits = 100'000'000;

[[gnu::noinline]] inline char* put_long_decimal(char* at, uint64_t value) {
    const uint64_t high = value / eight_digits;
    at = high < eight_digits ? put_without_leading_zeroes(at, decimal_digits(high))
                             : put_long_decimal(at, high);
    return put_all(at, decimal_digits(value % eight_digits));
}

}  // namespace detail

// Both return the number's end, and may overwrite 7 bytes after it.

[[gnu::always_inline]] inline char* put_decimal(char* at, uint64_t value) {
    if (value < 100) {
        const uint32_t tens = static_cast<uint32_t>(value) * 103 >> 10;
        *at = static_cast<char>('0' + tens);
        at += tens != 0;
        *at = static_cast<char>('0' + value - tens * 10);
        return at + 1;
    }
    if (value >= detail::eight_digits) [[unlikely]]
        return detail::put_long_decimal(at, value);
    return detail::put_without_leading_zeroes(at, detail::decimal_digits(value));
}

inline char* put_hexadecimal(char* at, uint64_t value) {
    const uint64_t low = detail::hexadecimal_digits(static_cast<uint32_t>(value));
    if (value >> 32 == 0) return detail::put_without_leading_zeroes(at, low);
    return detail::put_all(detail::put_without_leading_zeroes(at, detail::hexadecimal_digits(value >> 32)),
                           low);
}

}  // namespace mi::format
