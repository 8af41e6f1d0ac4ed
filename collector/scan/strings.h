// Finds the buffers of libstdc++ strings, and how much of each is in use. A string that has outgrown its
// own 16 bytes is three words: the buffer's address, the length and the capacity. The buffer has room for
// exactly one character more than that capacity.
#pragma once

#include "scan/objects.h"
#include "scan/scanner.h"

namespace mi::scan {

class Strings final : public Scanner {
public:
    Strings(AddressSpace& space, const Objects& objects) : Scanner(space), objects_(objects) {}

    void start_root(const format::RootRecord& /*root*/) override {}
    void scan(Range range, uintptr_t origin, format::ObjectId self) override;

    // With the terminator; 0 for a full string and for any other block.
    uint64_t bytes_in_use(format::ObjectId block) const {
        const uint64_t bytes = uses_[block].bytes;
        return bytes < objects_.blocks()[block].size() ? bytes : 0;
    }

    // The block without a string's stale tail.
    Range contents(format::ObjectId id) const;

private:
    struct Use {
        uint64_t bytes : 56;
        uint64_t character_size : 8;
    };

    void consider(uintptr_t buffer, uint64_t length, uint64_t capacity);
    bool can_read(Range block, Range part) const;

    const Objects& objects_;
    Use* uses_ = system::scratch_array<Use>(objects_.blocks().size());
};

}  // namespace mi::scan
