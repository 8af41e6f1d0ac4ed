// Finds disguised pointers, which are not plain aligned words. There are three kinds: pointers with a tag in
// their top 17 bits, as in lock-free structures and NaN boxing; pointers shifted left over a 16-bit tag; and
// unaligned pointers in packed structures.
//
// Gigabytes of other data contain such bit patterns by chance. So a first pass counts them, grouped by the
// allocation stack of the object that they lie in, or by its size if there are no stacks. A word is a "trial"
// if its sixth byte matches that of the heap's addresses, and a "hit" if it points into a block. Hits count
// as references only in a group that has far more of them than chance would give:
//
//     an array of 1,000 tagged pointers     1,000 trials      1,000 hits
//     1 GB of random bytes in a 2 GB heap   1 million trials  2,000 hits
#pragma once

#include "arch/system/byte_filter.h"
#include "scan/objects.h"

namespace mi::scan {

class Disguised {
public:
    explicit Disguised(const Objects& objects);

    // For the first pass. Returns whether the range has any hit. Workers may count at the same time.
    [[gnu::always_inline]] bool count(Range range, format::ObjectId self) {
        for (uintptr_t at = range.begin & ~(Filter::width - 1); at < range.end; at += Filter::width) {
            if (sixth_bytes_at(at) != 0) [[unlikely]]
                return count_trials(range, self);
        }
        return false;
    }

    // After that pass: calls `visit(place, address)` for each reference whose sixth byte lies in `range`, by
    // rising place.
    template <class Visit>
    void for_each_in(Range range, format::ObjectId self, Visit visit) const {
        const Tally* tallies = nullptr;
        for_each_trial(range, self, [&](const Trial& trial) {
            const auto offset = offset_in_block(trial.address, self);
            if (offset && tallies == nullptr) tallies = tallies_of(self);
            if (offset && is_believed(tallies[trial.kind], *offset)) visit(trial.place, trial.address);
        });
    }

private:
    using Filter = system::SixthByteFilter;
    enum Kind : uint8_t { tagged, shifted, unaligned, kinds };
    struct Trial {
        Kind kind;
        uintptr_t place, address;
    };
    struct Tally {
        std::atomic<uint64_t> trials, hits, starts;
    };

    [[gnu::always_inline]] unsigned sixth_bytes_at(uintptr_t at) const {
        return (filter_(at) & places_) | (low_places_ != 0 ? low_filter_(at) & low_places_ : 0);
    }

    template <class Visit>
    [[gnu::always_inline]] void for_each_trial(Range range, format::ObjectId self, Visit visit) const {
        for (uintptr_t at = range.begin & ~(Filter::width - 1); at < range.end; at += Filter::width) {
            for (unsigned rest = sixth_bytes_at(at); rest != 0; rest &= rest - 1) {
                if (const auto trial = trial_at(at + std::countr_zero(rest), range, self)) visit(*trial);
            }
        }
    }

    bool count_trials(Range range, format::ObjectId self);
    std::optional<Trial> trial_at(uintptr_t sixth_byte, Range range, format::ObjectId self) const;
    std::optional<uint64_t> offset_in_block(uintptr_t address, format::ObjectId self) const;
    Tally* tallies_of(format::ObjectId self) const;
    bool is_believed(const Tally& tally, uint64_t offset) const;

    const Objects& objects_;
    Filter filter_{0x7f, 0x7f}, low_filter_ = filter_;
    unsigned places_ = ~0U, low_places_ = 0;  // the byte positions at which each filter applies
    double chance_of_start_ = 0;              // that a random trial points at a block's start
    const size_t group_count_;
    // By group and kind. The roots come after the groups.
    Tally* tallies_ = system::scratch_array<Tally>((group_count_ + 1) * kinds);
};

}  // namespace mi::scan
