// The conservative scan: each aligned word that points into an object is a reference.
#pragma once

#include "format/snapshot_writer.h"
#include "scan/objects.h"

namespace mi::scan {

class ReferenceScanner {
public:
    static constexpr format::ObjectId no_object = UINT32_MAX;

    ReferenceScanner(AddressSpace& space, const Objects& objects, format::SnapshotWriter& writer)
        : space_(space), objects_(objects), writer_(writer) {}

    // Writes the references in `range`, at offsets from `origin`, other than those to `self`.
    void scan(Range range, uintptr_t origin, format::ObjectId self = no_object) {
        constexpr uintptr_t word = sizeof(void*);
        for (uintptr_t at = (range.begin + word - 1) & ~(word - 1); at + word <= range.end; at += word) {
            const auto target = objects_.find(system::word_at(at));
            if (target && target->id != self) writer_.reference(at - origin, target->id, target->offset);
        }
    }

    // The same for a range that may be mostly untouched.
    void scan_written(Range range, uintptr_t origin, format::ObjectId self = no_object) {
        if (range.empty()) return;
        space_.for_each_run(range, AddressSpace::Pages::written, [&](Range run) { scan(run, origin, self); });
    }

private:
    AddressSpace& space_;
    const Objects& objects_;
    format::SnapshotWriter& writer_;
};

}  // namespace mi::scan
