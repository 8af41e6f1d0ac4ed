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

    void start_root(const format::RootRecord& root) override {
        writer_.root(root);
        is_overhead_ = root.kind == format::RootKind::overhead;
    }

    void scan(Range range, uintptr_t origin, format::ObjectId self) override {
        for (uintptr_t at = first_word_in(range); at + word <= range.end; at += word) {
            const auto target = objects_.find(system::word_at(at));
            if (!target || target->id == self || (is_overhead_ && !is_news(target->id))) continue;
            writer_.reference(at - origin, target->id, target->offset);
        }
    }

private:
    // A runtime's overhead has references by the million. They only keep blocks from being called leaked.
    bool is_news(format::ObjectId target) {
        if (target >= objects_.blocks().size()) return false;
        if (is_told_ == nullptr) is_told_ = system::scratch_array<bool>(objects_.blocks().size());
        return !std::exchange(is_told_[target], true);
    }

    bool is_overhead_ = false;
    bool* is_told_ = nullptr;
    const Objects& objects_;
    format::SnapshotWriter& writer_;
};

}  // namespace mi::scan
