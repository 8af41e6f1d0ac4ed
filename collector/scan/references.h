// The conservative scan: each aligned word that points into an object is a reference.
//
// Looking up a word misses the cache up to three times in a row. So words are queued, across objects, and
// looked up together.
#pragma once

#include "format/snapshot_writer.h"
#include "scan/objects.h"
#include "scan/scanner.h"

namespace mi::scan {

class ReferenceScanner : public Scanner {
public:
    void scan(Range range, uintptr_t origin, format::ObjectId self) final {
        objects_.candidates().for_each_in(range, [&](uintptr_t at) {
            references_[queued_] = {at - origin, self};
            addresses_[queued_] = system::word_at(at);
            if (++queued_ == Objects::batch_size) drain();
        });
    }

    // Passes on the references that are still queued.
    void drain();

protected:
    struct Reference {
        uint64_t from;
        format::ObjectId source;
        Target target = {};
    };

    ReferenceScanner(AddressSpace& space, const Objects& objects) : Scanner(space), objects_(objects) {}
    ~ReferenceScanner() = default;

    // In the order in which they were scanned.
    virtual void write(std::span<const Reference> references) = 0;

    const Objects& objects_;
    Objects::Wanted wanted_ = Objects::Wanted::all;

private:
    size_t queued_ = 0;
    uintptr_t addresses_[Objects::batch_size] = {};
    Reference references_[Objects::batch_size] = {};
};

class RootReferences final : public ReferenceScanner {
public:
    RootReferences(AddressSpace& space, const Objects& objects, format::SnapshotWriter& writer)
        : ReferenceScanner(space, objects), writer_(writer) {}

    void start_root(const format::RootRecord& root) override;

private:
    void write(std::span<const Reference> references) override;
    bool is_news(format::ObjectId target);

    format::SnapshotWriter& writer_;
    bool is_overhead_ = false;
    bool* is_told_ = nullptr;
};

}  // namespace mi::scan
