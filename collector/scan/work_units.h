// Divides the objects into work units of about equal cost, for the workers to share. A work unit is either a
// run of small objects or a slice of a large one. The division depends only on the heap, not on the number of
// workers.
#pragma once

#include "scan/objects.h"
#include "scan/scanner.h"
#include "scan/sieve.h"

namespace mi::scan {

struct WorkUnit {
    format::ObjectId first, end;
    Range window = {0, UINTPTR_MAX};  // the addresses that it covers, if it is a slice

    // Whether an earlier work unit has the start of its first object.
    bool is_continuation() const { return window.begin != 0; }
};

class WorkUnits {
public:
    // `inner_roots` are sorted, and are left out of the objects that they lie in.
    WorkUnits(AddressSpace& space, const Objects& objects, const ScratchVector<Range>& inner_roots);

    size_t size() const { return all_.size(); }
    const WorkUnit& operator[](size_t index) const { return all_[index]; }

    // Shows a scanner the words of a work unit that may be references.
    template <class Pass>
    void scan(const WorkUnit& unit, Pass& pass) const {
        with_sieve(space_, objects_, pass, [&](auto& sieved) {
            for (format::ObjectId id = unit.first; id < unit.end; id++) {
                objects_.prefetch_after(id);
                if (!objects_.is_managed(id)) scan_object(id, unit.window, sieved);
            }
        });
    }

private:
    void add_slices(format::ObjectId id);

    template <class Pass>
    [[gnu::always_inline]] void scan_object(format::ObjectId id, Range window, Pass& pass) const {
        const Range object = objects_.range_of(id);
        const bool is_sparse =
            id >= objects_.heap_block_count() || object.size() >= Objects::smallest_untouched;
        if (!is_sparse && inner_roots_.empty()) return pass.scan(object, object.begin, id);
        const auto scan_part = [&](Range part) {
            is_sparse ? pass.scan_written(part.within(window), object.begin, id)
                      : pass.scan(part, object.begin, id);
        };
        Range rest = object;
        const Range* root = std::ranges::lower_bound(inner_roots_, object.begin, {}, &Range::begin);
        for (; root != inner_roots_.end() && root->begin < object.end; root++) {
            scan_part({rest.begin, root->begin});
            rest.begin = root->end;
        }
        scan_part(rest);
    }

    AddressSpace& space_;
    const Objects& objects_;
    ScratchVector<Range> inner_roots_;
    ScratchVector<WorkUnit> all_;
};

}  // namespace mi::scan
