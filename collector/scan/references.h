// The conservative scan: each aligned word that points into an object is a reference. So are some
// other words; see disguised.h.
//
// Looking up a word misses the cache up to three times in a row. So words are queued, across objects, and
// looked up together.
#pragma once

#include "format/snapshot_writer.h"
#include "scan/disguised.h"
#include "scan/lengths.h"
#include "scan/scanner.h"

namespace mi::scan {

class ReferenceScanner : public Scanner {
public:
    void scan(Range range, uintptr_t origin, format::ObjectId self) final {
        if (disguised_ != nullptr) [[unlikely]]
            range.begin = scan_up_to_last_disguised(range, origin, self);
        scan_plain(range, origin, self);
    }

    void look_for(const Disguised* disguised) { disguised_ = disguised; }

    // Passes on the references that are still queued.
    void drain();

protected:
    struct Reference {
        uint64_t from;
        format::ObjectId source;
        Lengths::Layouts layouts = 0;
        uintptr_t place = 0;
        Target target = {};
    };

    ReferenceScanner(AddressSpace& space, const Objects& objects) : Scanner(space), objects_(objects) {}
    ~ReferenceScanner() = default;

    // In the order in which they were scanned.
    virtual void write(std::span<const Reference> references) = 0;

    [[gnu::always_inline]] void write_to(format::SnapshotWriter& writer, const Reference& reference) const {
        writer.reference(reference.from, reference.target.id, reference.target.offset);
        if (reference.layouts != 0) [[unlikely]]
            write_lengths(writer, reference);
    }

    const Objects& objects_;
    Objects::Wanted wanted_ = Objects::Wanted::all;

private:
    [[gnu::always_inline]] void queue(const Reference& reference, uintptr_t address) {
        references_[queued_] = reference;
        addresses_[queued_] = address;
        if (++queued_ == Objects::batch_size) drain();
    }

    [[gnu::always_inline]] void scan_plain(Range range, uintptr_t origin, format::ObjectId self) {
        objects_.candidates().for_each_in(range, [&](uintptr_t at) {
            queue({at - origin, self,
                   Lengths::layouts_around(at, range, objects_.largest_block(), !objects_.has_ledger()), at},
                  system::word_at(at));
        });
    }

    void write_lengths(format::SnapshotWriter& writer, const Reference& reference) const;

    // Returns where the rest begins.
    uintptr_t scan_up_to_last_disguised(Range range, uintptr_t origin, format::ObjectId self);

    const Disguised* disguised_ = nullptr;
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
