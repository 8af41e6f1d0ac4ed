#pragma once

#include "snapshot/snapshot.h"

namespace mi {

class MemoryImage;

// A view of a snapshot together with what has been derived from it so far: a reference graph that includes
// the roots' references, and the names of its classes. The snapshot, the graph and the names must outlive
// this.
class LinkedSnapshot {
public:
    LinkedSnapshot(const Snapshot& snapshot, const References& graph,
                   std::span<const std::string> class_names, const MemoryImage* memory = nullptr)
        : objects(snapshot.objects),
          frames(snapshot.frames),
          hooked(snapshot.hooked),
          occupancy(snapshot.occupancy),
          references(graph),
          image(memory),
          snapshot_(snapshot),
          class_names_(class_names) {}
    // Uses the references as they are in the file, without class names.
    LinkedSnapshot(const SnapshotFile& file)  // NOLINT(google-explicit-constructor)
        : LinkedSnapshot(file, file.references, {}) {}

    ObjectId block_count() const { return snapshot_.block_count(); }
    uint64_t extent(ObjectId id) const { return snapshot_.extent(id); }
    bool is_plain_block(ObjectId id) const { return snapshot_.is_plain_block(id); }
    bool is_from_outside() const { return snapshot_.is_from_outside(); }
    uint64_t most_rounding(ObjectId block) const { return snapshot_.most_rounding(block); }
    bool could_have_size(ObjectId block, uint64_t asked) const {
        return snapshot_.could_have_size(block, asked);
    }
    std::optional<uint64_t> string_bytes(ObjectId block) const { return snapshot_.string_bytes(block); }
    // 0 if the object has no vtable pointer, or if what looked like a vtable has turned out to have no name.
    ClassId class_of(ObjectId object) const {
        const ClassId id = objects.class_id[object];
        return id < class_names_.size() && class_names_[id].empty() ? 0 : id;
    }

    bool has_glibs_classes() const { return std::ranges::any_of(snapshot_.classes, &Class::is_glibs); }
    bool has_glibs_class(ObjectId object) const {
        return snapshot_.classes[objects.class_id[object]].is_glibs;
    }

    // Empty unless the block is a shared_ptr's control block, and the snapshot has its counts.
    std::optional<format::UseCounts> counts_in(ObjectId block) const {
        if (!snapshot_.classes[objects.class_id[block]].is_counted) return std::nullopt;
        const auto number = [&](int offset, uint32_t usual) {
            return static_cast<uint32_t>(
                occupancy.number_beside(block, block, NumberBeside::inside, offset).value_or(usual));
        };
        constexpr format::UseCounts usual;
        return format::UseCounts{number(format::UseCounts::strong_key, usual.strong),
                                 number(format::UseCounts::weak_key, usual.weak)};
    }

    const Objects& objects;
    const std::vector<StackFrame>& frames;
    const Hooked& hooked;
    const Occupancy& occupancy;
    const References& references;
    const MemoryImage* const image;  // null without contents

private:
    const Snapshot& snapshot_;
    std::span<const std::string> class_names_;
};

}  // namespace mi
