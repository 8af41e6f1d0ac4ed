// A block's record, in the last word of its slot. It also keeps a request from filling its slot, so that a
// pointer just past one block is never the address of the next.
//
//   bits  0-23  stack        bits 38-51  slack: the slot's bytes after the size and before the trailer
//   bits 24-37  birth        bits 52-63  check, over the other bits and the address
//
// Where the slack does not fit, the word before the trailer holds the size.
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
};

namespace trailer {

inline constexpr int birth_shift = unwind::stack_id_bits, slack_shift = 38, check_shift = 52;
inline constexpr uint64_t long_slack = (uint64_t{1} << (check_shift - slack_shift)) - 1;
static_assert(format::birth_modulus == 1U << (slack_shift - birth_shift));

// Never 0, so that a trailer that was overwritten with zeroes fails.
inline uint64_t check(uintptr_t block, uint64_t fields) {
    return ((fields ^ block << 8) * 0x9e3779b97f4a7c15 >> check_shift | 1) << check_shift;
}

inline uint64_t* word(uintptr_t block, size_t slot) {
    return system::pointer_to<uint64_t>(block + slot - format::trailer_size);
}

inline bool has_size_word(size_t slot, size_t size) {
    return slot - format::trailer_size - size >= long_slack;
}

inline void write(uintptr_t block, size_t slot, const Record& record) {
    uint64_t slack = slot - format::trailer_size - record.size;
    if (slack >= long_slack) [[unlikely]] {
        slack = long_slack;
        word(block, slot)[-1] = record.size;
        std::atomic_signal_fence(std::memory_order_release);
    }
    const uint64_t fields = record.stack | uint64_t{record.birth} << birth_shift | slack << slack_shift;
    *word(block, slot) = fields | check(block, fields);
}

// Empty if the program has overwritten it.
inline std::optional<Record> read(uintptr_t block, size_t slot) {
    const uint64_t stored = *word(block, slot), fields = stored & ((uint64_t{1} << check_shift) - 1);
    const uint64_t room = slot - format::trailer_size, slack = fields >> slack_shift;
    if (stored != (fields | check(block, fields)) || slack > room) return std::nullopt;
    const uint64_t size = slack == long_slack ? word(block, slot)[-1] : room - slack;
    if (size > room - slack) return std::nullopt;
    return Record{size, static_cast<unwind::StackId>(fields % (uint64_t{1} << birth_shift)),
                  static_cast<uint32_t>((fields >> birth_shift) % format::birth_modulus)};
}

}  // namespace trailer
}  // namespace mi::ledger
