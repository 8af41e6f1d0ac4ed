// Facts of the snapshot format that both its writer and its reader need. docs/snapshot-format.md
// describes the format.
#pragma once

#include <bit>
#include <cstdint>
#include <string_view>

namespace mi::format {

inline constexpr unsigned version = 1;

// A snapshot's name is mi-PROGRAM-PID-NNNN.xml, or .xml.zst; NNNN has at least four digits.
inline constexpr std::string_view file_prefix = "mi-";
inline constexpr std::string_view plain_suffix = ".xml";
inline constexpr std::string_view compressed_suffix = ".xml.zst";

// An object's birth is the count of snapshots taken before it was allocated, modulo this.
inline constexpr uint32_t birth_modulus = 1U << 14;

// The profiler keeps this many bytes at the end of each block's slot.
inline constexpr uint64_t trailer_size = 8;

// Smaller blocks are not compared with each other.
inline constexpr uint64_t smallest_duplicate = 16;

// What jemalloc sets aside for a block of `size` bytes and its trailer: a multiple of 16 up to 128,
// then four classes for each doubling. An over-aligned block may get more, and then says so.
constexpr uint64_t usual_allocated_size(uint64_t size) {
    const uint64_t last = size + trailer_size - 1;
    const int step_bits = static_cast<int>(std::bit_width(last | 64)) - 3;
    return ((last >> step_bits) + 1) << step_bits;
}

}  // namespace mi::format
