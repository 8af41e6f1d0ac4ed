// Finds the flat hash tables of Abseil and Rust, and which of their slots are in use. Such a table has a
// control byte for each slot, whose top bit is set if the slot is empty or erased. The first control bytes
// are repeated after the last one. The table's index mask and element count lie next to the pointer to the
// control bytes.
#pragma once

#include "format/snapshot_writer.h"
#include "scan/objects.h"

namespace mi::scan {

class FlatTables {
public:
    FlatTables(AddressSpace& space, const Objects& objects) : space_(space), objects_(objects) {}

    // For a word at `place` in `range` that may be a reference. Workers may look at the same time.
    [[gnu::always_inline]] void look_at(uintptr_t place, Range range) {
        for (const int distance : neighbours) {
            if (!range.covers({place + distance, place + distance + word})) continue;
            const uint64_t mask = system::word_at(place + distance);
            if (mask - 1 < objects_.largest_block() && (mask & (mask + 1)) == 0) [[unlikely]]
                consider(place, range, mask);
        }
    }

    void write(format::SnapshotWriter& writer) const;

private:
    static constexpr uintptr_t word = sizeof(void*);
    static constexpr int neighbours[] = {-8, 8, 16, 24};

    struct Table {
        format::ObjectId block;
        Range control;
    };

    void consider(uintptr_t place, Range range, uint64_t mask);

    AddressSpace& space_;
    const Objects& objects_;
    // By block: how often its bytes have been counted.
    std::atomic<uint8_t>* tries_ = system::scratch_array<std::atomic<uint8_t>>(objects_.heap_block_count());
    Table* tables_ = system::scratch_array<Table>(objects_.heap_block_count());
    std::atomic<size_t> count_ = 0;
};

}  // namespace mi::scan
