// Which parts of containers are in use. The collector knows no types and guesses this from the shape of the
// data, so a figure is used only where a type confirms that it belongs to a container.
#pragma once

#include <optional>
#include <vector>

#include "snapshot/hooked.h"

namespace mi {

// A number that the collector found next to a reference to a block, and that may be a container's length.
struct NumberBeside {
    // The value of `from` for a number that lies in the block itself. `distance` is then its offset there.
    static constexpr uint64_t inside = (1 << 24) - 1;

    ObjectId block = 0;
    ObjectId source = no_object;  // of the reference; none for a root
    uint32_t from : 24 = 0;       // the low bits of the reference's offset in its source
    int32_t distance : 8 = 0;
    uint64_t value = 0;

    NumberBeside() = default;
    NumberBeside(ObjectId target, ObjectId holder, uint64_t offset, int32_t from_reference, uint64_t number)
        : block(target), source(holder), from(offset % (1 << 24)), distance(from_reference), value(number) {}

    std::tuple<ObjectId, ObjectId, uint32_t, int32_t> place() const {
        return {block, source, uint32_t{from}, int32_t{distance}};
    }
};

// A hash table with a control byte for each slot.
struct FlatSlots {
    ObjectId block = 0;
    uint64_t offset = 0;  // of the control bytes
    uint64_t count = 0;
    uint64_t first_byte = 0;  // in Occupancy::slot_bits
};

struct Occupancy {
    std::vector<NumberBeside> numbers;  // by place
    std::vector<FlatSlots> tables;      // by block
    std::vector<uint8_t> slot_bits;     // the lowest comes first

    void sort_numbers();
    // If several different numbers match, returns the largest. That can happen because different threads'
    // stacks use the same offsets.
    std::optional<uint64_t> number_beside(ObjectId block, ObjectId source, uint64_t from,
                                          int64_t distance) const;

    const FlatSlots* table_in(ObjectId block) const;
    bool is_used(const FlatSlots& table, uint64_t slot) const {
        return slot < table.count && (slot_bits[table.first_byte + slot / 8] >> slot % 8 & 1) != 0;
    }
    uint64_t used_slots(const FlatSlots& table) const;
};

}  // namespace mi
