// Which parts of containers are in use, as far as the collector could tell by their shape. Only a type can
// confirm that they are containers.
#pragma once

#include <optional>
#include <vector>

#include "snapshot/hooked.h"

namespace mi {

// A number that lay beside a reference to a block, and may be its length.
struct NumberBeside {
    // In place of a reference, for a number in the block itself. Its distance is then its offset.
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
    // Of several that differ, the largest. Stacks count their offsets alike, so that can happen.
    std::optional<uint64_t> number_beside(ObjectId block, ObjectId source, uint64_t from,
                                          int64_t distance) const;

    const FlatSlots* table_in(ObjectId block) const;
    bool is_used(const FlatSlots& table, uint64_t slot) const {
        return slot < table.count && (slot_bits[table.first_byte + slot / 8] >> slot % 8 & 1) != 0;
    }
    uint64_t used_slots(const FlatSlots& table) const;
};

}  // namespace mi
