// Finds the buffers of libstdc++ strings, and how much of each is in use. A string that has outgrown its
// own 16 bytes is three words: the buffer's address, the length and the capacity. The buffer has room for
// exactly one character more than that capacity.
#pragma once

#include "scan/portions.h"

namespace mi::scan {

class Strings {
public:
    // One worker's pass over objects or roots.
    class Finder final : public Scanner {
    public:
        explicit Finder(Strings& strings) : Scanner(strings.space_), strings_(strings) {}

        void start_root(const format::RootRecord& /*root*/) override {}
        void scan(Range range, uintptr_t origin, format::ObjectId self) override;

        bool saw_candidates() const { return saw_candidates_; }

    private:
        Strings& strings_;
        bool saw_candidates_ = false;
    };

    // Looks through the objects. The roots are left to a Finder of the caller's.
    Strings(AddressSpace& space, const Objects& objects, const Portions& portions);

    // With the terminator; 0 for a full string and for any other block.
    uint64_t bytes_in_use(format::ObjectId block) const {
        const uint64_t bytes = uses_[block].load(std::memory_order_relaxed).bytes;
        return bytes < objects_.blocks()[block].size() ? bytes : 0;
    }

    // The block without a string's stale tail.
    Range contents(format::ObjectId id) const {
        return bytes_in_use(id) == 0 ? objects_.blocks()[id] : contents_of_string(id);
    }

    // False if no word of that portion can be a reference, which saves reading it again.
    bool saw_candidates_in(size_t portion) const { return saw_candidates_[portion]; }

private:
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
    bool* saw_candidates_;
};

}  // namespace mi::scan
