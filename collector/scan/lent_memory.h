// The parts of modules' data that are the allocator's. They must not be scanned as global variables.
#pragma once

#include "scan/heap_source.h"
#include "scan/scanner.h"
#include "system/regions.h"

namespace mi::scan {

class LentMemory {
public:
    // Before the modules claim their memory.
    explicit LentMemory(const HeapSource& heap) : ranges_(heap.parts_of_globals()) {}

    // After they have.
    void claim_again() const {
        for (const Range range : ranges_) system::claim_region({range, system::Owner::allocator});
    }

    // Passes on to a scanner all but the lent parts of global variables.
    class Filter final : public Scanner {
    public:
        Filter(AddressSpace& space, const LentMemory& lent, Scanner& scanner)
            : Scanner(space), lent_(lent.ranges_), scanner_(scanner) {}

        void start_root(const format::RootRecord& root) override {
            is_global_ = root.kind == format::RootKind::global;
            scanner_.start_root(root);
        }

        void scan(Range range, uintptr_t origin, format::ObjectId self) override {
            const Range* part =
                is_global_ ? std::ranges::upper_bound(lent_, range.begin, {}, &Range::end) : lent_.end();
            for (; part != lent_.end() && part->begin < range.end; part++) {
                if (range.begin < part->begin) scanner_.scan({range.begin, part->begin}, origin, self);
                range.begin = part->end;
            }
            if (!range.empty()) scanner_.scan(range, origin, self);
        }

    private:
        const ScratchVector<Range>& lent_;
        Scanner& scanner_;
        bool is_global_ = false;
    };

private:
    ScratchVector<Range> ranges_;
};

}  // namespace mi::scan
