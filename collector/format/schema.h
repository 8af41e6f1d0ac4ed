// Facts of the snapshot format that both its writer and its reader need. docs/snapshot-format.md
// describes the format.
#pragma once

#include <bit>
#include <cstdint>
#include <string_view>

namespace mi::format {

// Each version only adds to the one before it, so one reader serves them all.
inline constexpr unsigned version = 3;

// A snapshot's name is mi-PROGRAM-PID-NNNN.xml, or .xml.zst; NNNN has at least four digits.
inline constexpr std::string_view file_prefix = "mi-";
inline constexpr std::string_view plain_suffix = ".xml";
inline constexpr std::string_view compressed_suffix = ".xml.zst";

// An object's birth is the number of snapshots and clock ticks that came before its allocation, modulo this.
inline constexpr uint32_t birth_modulus = 1U << 14;

// Limits on a process's recorded history. Once most_whole_sampled_stacks stacks have been sampled, further
// ones keep only their innermost frames.
inline constexpr uint32_t most_moments = 1 << 13, most_sampled_stacks = 1 << 15,
                          most_whole_sampled_stacks = 1 << 13;
// A block that is freed within this time is short-lived.
inline constexpr uint64_t short_life_ms = 10;

// The profiler keeps this many bytes at the end of each block's slot.
inline constexpr uint64_t trailer_size = 8;

// Smaller blocks are not compared with each other.
inline constexpr uint64_t smallest_duplicate = 16;

// In a snapshot with contents, an object without pointers that is larger than largest_whole_buffer is cut to
// its first start_of_cut_buffer bytes.
inline constexpr uint64_t largest_whole_buffer = 16 << 10, start_of_cut_buffer = 4 << 10;
inline constexpr std::string_view base64_digits =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

// An object that a runtime identifies by an id gets the address id_base + id.
inline constexpr uint64_t id_base = uint64_t{0x1d} << 48;

// The names that a program gives through the hooks.
inline constexpr uint32_t most_names = 1'000'000;
inline constexpr size_t longest_name = 1024;
inline constexpr size_t most_fields = 1 << 20;

// As in <mi/hooks.h>.
enum class Kind : uint8_t { object, data, table, string, box };
enum class Hold : uint8_t { ref, value, weak, borrow, address };
// The letter for each Hold. Hold::address has none: if it leads to an object, it is written as `ref` or
// `borrow`.
inline constexpr std::string_view hold_letters = "rvwb";

enum class Misuse : uint8_t { unknown_object, overlap, outside, dangling, bad_call, no_room };
inline constexpr std::string_view misuse_names[] = {"unknown-object", "overlap",  "outside",
                                                    "dangling",       "bad-call", "no-room"};

// The parts of glibc's private data that a `glibc` gap can name.
inline constexpr std::string_view glibc_threads = "threads";
inline constexpr std::string_view glibc_thread_locals = "thread-locals";
inline constexpr std::string_view glibc_thread_results = "thread-results";

// The library's blocks come from jemalloc. Those of a process without it are glibc's.
enum class Allocator : uint8_t { jemalloc, glibc };

// glibc does not record the requested size, only the usable one, so these functions estimate how much it
// added. In an arena, the usable size is 8 more than a multiple of 16, and grows by another 16 if the rest of
// a free chunk was too small to split off. A block with its own mapping extends to the mapping's end.
constexpr bool has_own_mapping(uint64_t glibcs_size) { return glibcs_size % 16 == 0; }
constexpr uint64_t usual_rounding(uint64_t glibcs_size) {
    constexpr uint64_t smallest = 24, page = 4096;
    return has_own_mapping(glibcs_size) ? page + smallest : glibcs_size == smallest ? smallest : 15;
}
constexpr uint64_t most_rounding(uint64_t glibcs_size) {
    return has_own_mapping(glibcs_size) || glibcs_size < 40 ? usual_rounding(glibcs_size)
                                                            : usual_rounding(glibcs_size - 16) + 16;
}

// The shared and weak pointers to a control block. A snapshot gives each under its key, unless it is the
// usual one.
struct UseCounts {
    static constexpr int strong_key = 8, weak_key = 12;

    uint32_t strong = 1, weak = 0;
};

// The library has jemalloc use slabs of long_slab bytes for slots of up to largest_slot_in_long_slab bytes.
inline constexpr uint64_t long_slab = 32 << 10, largest_slot_in_long_slab = 1024;

// The size of the slot that jemalloc sets aside for a block of `size` bytes and its trailer: a multiple of 16
// up to 128, then four size classes for each doubling. An over-aligned block may get more, and its record
// then gives the size.
constexpr uint64_t usual_allocated_size(uint64_t size) {
    const uint64_t last = size + trailer_size - 1;
    const int step_bits = static_cast<int>(std::bit_width(last | 64)) - 3;
    return ((last >> step_bits) + 1) << step_bits;
}

}  // namespace mi::format
