// The trailer is a block's record, stored in the last word of its slot. It also keeps a block from filling
// its slot, so that a pointer just past one block is never the address of the next.
//
//   bits  0-23  stack        bits 38-51  slack: the slot's bytes after the size and before the trailer
//   bits 24-37  birth        bit  52     0 if freeing the block takes more work
//                            bits 53-63  check, over the other bits and the address
//
// If the slack does not fit in its field, the word before the trailer holds the size. Such blocks, and
// sampled ones, get a check that deliberately fails the usual test. So a single test in `free` sends them and
// blocks with overwritten trailers to the slow path.
#pragma once

#include <atomic>
#include <cstdint>
#include <optional>

#include "format/schema.h"
#include "unwind/stack_table.h"

namespace mi::ledger {

struct Record {
    size_t size;
    unwind::StackId stack;
    uint32_t birth;
    bool may_be_sample = false;
};

namespace trailer {

inline constexpr int birth_shift = unwind::stack_id_bits, slack_shift = 38, mark_shift = 52, check_shift = 53;
inline constexpr uint64_t long_slack = (uint64_t{1} << (mark_shift - slack_shift)) - 1;
static_assert(format::birth_modulus == 1U << (slack_shift - birth_shift));

// Hashes a trailer with its block's address. `write` chooses the check bits so that the result is 0, which is
// cheap for `free` to test. The factor ends in the bits 00000000001, so subtracting from the check subtracts
// the same from the result.
inline uint64_t mismatch(uintptr_t block, uint64_t stored) {
    return (stored ^ block) * 0x9e3779b97f4a7801 >> check_shift;
}

inline constexpr uint64_t unusual = 1024;

inline uint64_t* word(uintptr_t block, size_t slot) {
    return system::pointer_to<uint64_t>(block + slot - format::trailer_size);
}

// False for an unusual block or an overwritten trailer. It misses one overwrite in 2,048, but never one that
// changed only the first byte.
inline bool is_usual(uintptr_t block, uint64_t stored) { return mismatch(block, stored) == 0; }
inline size_t usual_size(size_t slot, uint64_t stored) {
    return slot - format::trailer_size - (stored >> slack_shift & long_slack);
}

inline unwind::StackId stack_in(uint64_t stored) { return stored % (uint64_t{1} << birth_shift); }

inline bool has_size_word(size_t slot, size_t size) {
    return slot - format::trailer_size - size >= long_slack;
}

[[gnu::always_inline]] inline void write(uintptr_t block, size_t slot, const Record& record) {
    uint64_t slack = slot - format::trailer_size - record.size;
    if (slack >= long_slack) [[unlikely]] {
        slack = long_slack;
        word(block, slot)[-1] = record.size;
        std::atomic_signal_fence(std::memory_order_release);
    }
    const bool is_plain = slack != long_slack && !record.may_be_sample;
    const uint64_t fields = record.stack | uint64_t{record.birth % format::birth_modulus} << birth_shift |
                            slack << slack_shift | (is_plain ? uint64_t{1} << mark_shift : 0);
    *word(block, slot) = fields - ((mismatch(block, fields) - (is_plain ? 0 : unusual)) << check_shift);
}

// Empty if the program has overwritten it.
inline std::optional<Record> read(uintptr_t block, size_t slot) {
    const uint64_t stored = *word(block, slot), fields = stored & ((uint64_t{1} << mark_shift) - 1);
    const uint64_t room = slot - format::trailer_size, slack = fields >> slack_shift;
    const bool is_plain = (stored >> mark_shift & 1) != 0;
    if (mismatch(block, stored) != (is_plain ? 0 : unusual) || stored == 0 || slack > room)
        return std::nullopt;
    const uint64_t size = slack == long_slack ? word(block, slot)[-1] : room - slack;
    if (size > room - slack) return std::nullopt;
    return Record{size, stack_in(fields),
                  static_cast<uint32_t>((fields >> birth_shift) % format::birth_modulus), !is_plain};
}

}  // namespace trailer
}  // namespace mi::ledger
