// Finds the heap buffers of C++ strings, and how much of each is in use. A string that has outgrown its
// inline storage consists of three words. In libstdc++ they are the buffer's address, the length and the
// capacity, and the buffer has room for exactly one character more than the capacity. In libc++ they are the
// buffer's size with its lowest bit set, the length and the address.
#pragma once

#include "scan/objects.h"

namespace mi::scan {

class Strings {
public:
    Strings(AddressSpace& space, const Objects& objects) : space_(space), objects_(objects) {}

    // For a word of `range` that may be a reference. Workers may look at the same time.
    void look_at(uintptr_t place, Range range) {
        constexpr uint64_t word = sizeof(void*);
        if (place + 3 * word <= range.end)
            consider(place, system::word_at(place + word), system::word_at(place + 2 * word));
        if (place < range.begin + 2 * word) return;
        // libc++ asks for a multiple of 16 bytes.
        if (const uint64_t room = system::word_at(place - 2 * word); room % 4 == 1)
            consider(place, system::word_at(place - word), room - 2);
    }

    // With the terminator; 0 for a full string, for one of a gibibyte or more, and for any other block.
    uint64_t bytes_in_use(format::ObjectId block) const {
        const uint64_t bytes = uses_[block].load(std::memory_order_relaxed).bytes;
        return bytes < objects_.blocks()[block].size() ? bytes : 0;
    }

    // The block without a string's stale tail.
    Range contents(format::ObjectId id) const {
        return bytes_in_use(id) == 0 ? objects_.blocks()[id] : contents_of_string(id);
    }

private:
    // A string keeps this many bytes in itself, so any buffer of one is larger.
    static constexpr uint64_t inner_bytes = 16;
    static constexpr uint64_t widest_character = 4;

    struct Use {
        uint32_t bytes : 30;
        uint32_t character_bits : 2;  // its size is 1 << this
    };
    static constexpr uint64_t most_bytes = (1 << 30) - 1;

    void consider(uintptr_t place, uint64_t length, uint64_t capacity) {
        if (capacity >= inner_bytes / widest_character && capacity < objects_.largest_block() &&
            length <= capacity)
            compare_with_block(system::word_at(place), length, capacity);
    }
    void compare_with_block(uintptr_t buffer, uint64_t length, uint64_t capacity);
    void claim(format::ObjectId block, Use use);
    bool can_read(Range block, Range part) const;
    Range contents_of_string(format::ObjectId id) const;

    AddressSpace& space_;
    const Objects& objects_;
    std::atomic<Use>* uses_ = system::scratch_array<std::atomic<Use>>(objects_.blocks().size());
};

}  // namespace mi::scan
