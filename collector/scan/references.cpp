#include "scan/references.h"

namespace mi::scan {

uintptr_t ReferenceScanner::scan_up_to_last_disguised(Range range, uintptr_t origin, format::ObjectId self) {
    uintptr_t done = range.begin;
    disguised_->for_each_in(range, self, [&](uintptr_t place, uintptr_t address) {
        scan_plain({done, std::min(place + word - 1, range.end)}, origin, self);
        queue({place - origin, self}, address);
        done = std::max(done, place + 1);
    });
    return done;
}

void ReferenceScanner::drain() {
    Target targets[Objects::batch_size];
    objects_.find_all({addresses_, queued_}, wanted_, targets);
    size_t count = 0;
    for (size_t index = 0; index < queued_; index++) {
        Reference reference = references_[index];
        reference.target = targets[index];
        references_[count] = reference;
        count += reference.target.id != no_object && reference.target.id != reference.source;
    }
    queued_ = 0;
    write({references_, count});
}

void ReferenceScanner::write_lengths(format::SnapshotWriter& writer, const Reference& reference) const {
    if (reference.target.id >= objects_.heap_block_count() || reference.target.offset > word) return;
    const Range block = objects_.blocks()[reference.target.id];
    Lengths::for_each(reference.layouts, reference.place, block, objects_.most_rounding(block), space_,
                      [&writer](int distance, uint64_t value) { writer.number_beside(distance, value); });
}

void RootReferences::start_root(const format::RootRecord& root) {
    drain();
    writer_.root(root);
    is_overhead_ = root.kind == format::RootKind::overhead;
    wanted_ = is_overhead_ ? Objects::Wanted::blocks : Objects::Wanted::all;
}

void RootReferences::write(std::span<const Reference> references) {
    for (const Reference& each : references) {
        if (!is_overhead_ || is_news(each.target.id)) write_to(writer_, each);
    }
}

// True only for the first reference to `target`. A runtime's overhead has millions of references, which serve
// only to keep blocks from being reported as leaks, so one for each target is enough.
bool RootReferences::is_news(format::ObjectId target) {
    if (is_told_ == nullptr) is_told_ = system::scratch_array<bool>(objects_.blocks().size());
    return !std::exchange(is_told_[target], true);
}

}  // namespace mi::scan
