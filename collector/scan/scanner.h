// One pass over all the words that may be references.
#pragma once

#include "format/records.h"
#include "scan/address_space.h"

namespace mi::scan {

class Scanner {
public:
    static constexpr format::ObjectId no_object = UINT32_MAX;

    explicit Scanner(AddressSpace& space) : space_(space) {}

    // The ranges that follow belong to this root.
    virtual void start_root(const format::RootRecord& root) = 0;

    // `range` is part of the object `self` or of a root, whose offsets count from `origin`.
    virtual void scan(Range range, uintptr_t origin, format::ObjectId self) = 0;

    // The same for a range that may be mostly untouched.
    void scan_written(Range range, uintptr_t origin, format::ObjectId self = no_object) {
        if (range.empty()) return;
        space_.for_each_run(range, AddressSpace::Pages::written, [&](Range run) { scan(run, origin, self); });
    }

protected:
    static constexpr uintptr_t word = sizeof(void*);

    ~Scanner() = default;

    AddressSpace& space_;
};

}  // namespace mi::scan
