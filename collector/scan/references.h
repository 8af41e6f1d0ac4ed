// The conservative scan: each aligned word that points into an object is a reference.
#pragma once

#include "format/snapshot_writer.h"
#include "scan/objects.h"
#include "scan/scanner.h"

namespace mi::scan {

class ReferenceScanner final : public Scanner {
public:
    ReferenceScanner(AddressSpace& space, const Objects& objects, format::SnapshotWriter& writer)
        : Scanner(space), objects_(objects), writer_(writer) {}

    void start_root(const format::RootRecord& root) override { writer_.root(root); }

    void scan(Range range, uintptr_t origin, format::ObjectId self) override {
        for (uintptr_t at = first_word_in(range); at + word <= range.end; at += word) {
            const auto target = objects_.find(system::word_at(at));
            if (target && target->id != self) writer_.reference(at - origin, target->id, target->offset);
        }
    }

private:
    const Objects& objects_;
    format::SnapshotWriter& writer_;
};

}  // namespace mi::scan
