// Finds the buffers of libstdc++ strings, and how much of each is in use. A string that has outgrown its
// own 16 bytes is three words: the buffer's address, the length and the capacity. The buffer has room for
// exactly one character more than that capacity.
#pragma once

#include "scan/objects.h"

namespace mi::scan {

class Strings {
public:
    Strings(AddressSpace& space, const Objects& objects) : space_(space), objects_(objects) {}

    // For three words of which the first may be a reference. Workers may look at the same time.
    void look_at(uintptr_t words) {
        const uint64_t length = system::word_at(words + sizeof(void*)),
                       capacity = system::word_at(words + 2 * sizeof(void*));
        if (capacity >= inner_bytes / widest_character && capacity < objects_.largest_block() &&
            length <= capacity)
            consider(system::word_at(words), length, capacity);
    }

    // With the terminator; 0 for a full string and for any other block.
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
        uint64_t bytes : 56;
        uint64_t character_size : 8;
    };

    void consider(uintptr_t buffer, uint64_t length, uint64_t capacity);
    void claim(format::ObjectId block, Use use);
    bool can_read(Range block, Range part) const;
    Range contents_of_string(format::ObjectId id) const;

    AddressSpace& space_;
    const Objects& objects_;
    std::atomic<Use>* uses_ = system::scratch_array<std::atomic<Use>>(objects_.blocks().size());
};

}  // namespace mi::scan
