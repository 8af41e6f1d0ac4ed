// A key is what the hooks accept in place of an address. It is one word, in one of four forms:
//
//   below 2^47      an address                 bit 63 set   an address or id in another process
//   format::id_base + n   the id n             bit 62 set   within edges: one life of an object's record
#pragma once

#include <cstdint>

#include "arch/system/cpu.h"
#include "format/schema.h"

namespace mi::declared {

using Key = uint64_t;

inline constexpr uint64_t key_mask = (uint64_t{1} << system::address_bits) - 1;

constexpr bool is_address(Key key) { return key != 0 && key <= key_mask; }
constexpr bool is_id(Key key) { return (key & ~key_mask) == format::id_base; }
constexpr bool is_local(Key key) { return is_address(key) || is_id(key); }

struct Remote {
    static constexpr uint32_t most_processes = (1U << 15) - 1;
    static constexpr int process_shift = system::address_bits + 1;

    uint32_t process;  // from 1
    Key at;            // 0 for the process as a whole

    static constexpr bool is_one(Key key) { return key >> 63 != 0; }
    static constexpr Remote from(Key key) {
        const bool has_id = (key >> system::address_bits & 1) != 0;
        return {static_cast<uint32_t>(key >> process_shift) & most_processes,
                (key & key_mask) | (has_id ? format::id_base : 0)};
    }
    constexpr Key key() const {
        return uint64_t{1} << 63 | uint64_t{process} << process_shift |
               uint64_t{is_id(at)} << system::address_bits | (at & key_mask);
    }
};

// Identifies one object for its lifetime: the number of its record, and how often that record has been
// reused. It stays the same when the object moves, and matches nothing once the object is released.
struct Life {
    static constexpr uint32_t generations = 1U << 24;

    uint32_t record;
    uint32_t generation;

    static constexpr bool is_one(Key key) { return key >> 62 == 1; }
    static constexpr Life from(Key key) {
        return {static_cast<uint32_t>(key), static_cast<uint32_t>(key >> 32) % generations};
    }
    constexpr uint64_t serial() const { return uint64_t{generation} << 32 | record; }
    constexpr Key key() const { return uint64_t{1} << 62 | serial(); }
};

}  // namespace mi::declared
