// If the snapshots of several processes are joined, the top bits of an address tell its process. The
// processes are numbered from 0.
#pragma once

#include <algorithm>
#include <cstdint>

namespace mi {

// Of the profiled program.
inline constexpr uint64_t word_size = 8, page_size = 4096;

inline constexpr int process_shift = 57;
inline constexpr uint32_t most_processes = 127;

constexpr uint64_t in_process(uint64_t address, uint32_t process_index) {
    return address | uint64_t{process_index + 1} << process_shift;
}
constexpr uint32_t process_of(uint64_t address) {
    return std::max<uint32_t>(address >> process_shift, 1) - 1;
}
constexpr uint64_t own_address(uint64_t address) { return address % (uint64_t{1} << process_shift); }

inline uint64_t rounded_up(uint64_t size, uint64_t alignment) {
    return alignment == 0 ? size : (size + alignment - 1) / alignment * alignment;
}

}  // namespace mi
