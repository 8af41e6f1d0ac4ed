// The stacks that objects use, numbered without gaps.
#pragma once

#include "scan/modules.h"
#include "scan/objects.h"
#include "unwind/stack_walker.h"

namespace mi::scan {

class UsedStacks {
public:
    UsedStacks(const Objects& objects, Modules& modules) : objects_(objects), modules_(modules) {
        for_each([this](unwind::StackId id) { place_of(unwind::stack_table.site_of(id)); });
    }

    void write(format::SnapshotWriter& writer) {
        // A caller must precede its callees in the file, but a counted caller may have a higher id than they
        // do.
        ScratchVector<unwind::StackId> waiting;
        for_each([&](unwind::StackId id) {
            for (; id != unwind::no_stack && ids_[id] == 0; id = unwind::stack_table.caller_of(id)) {
                // An overwritten trailer can corrupt a frame's count, and that could leave a cycle.
                if (waiting.size() > unwind::StackWalker::max_depth) break;
                waiting.push_back(id);
            }
            for (; !waiting.empty(); waiting.resize(waiting.size() - 1)) write_frame(waiting.back(), writer);
        });
    }

    uint32_t id_of(unwind::StackId stack) const { return ids_[stack]; }
    const uint32_t* ids() const { return ids_; }

private:
    template <class Visit>
    void for_each(Visit visit) {
        for (unwind::StackId id = unwind::no_stack + 1; id < unwind::stack_table.end(); id++) {
            if (objects_.is_stack_used(id)) visit(id);
        }
    }

    void write_frame(unwind::StackId id, format::SnapshotWriter& writer) {
        const unwind::SiteId site = unwind::stack_table.site_of(id);
        const auto kind = site > unwind::truncated_site    ? format::FrameKind::code
                          : site == unwind::truncated_site ? format::FrameKind::truncated
                                                           : format::FrameKind::generated;
        ids_[id] = writer.stack_frame(ids_[unwind::stack_table.caller_of(id)], kind, place_of(site));
    }

    format::Place place_of(unwind::SiteId site) {
        return site > unwind::truncated_site ? modules_.place_of(site) : format::Place{};
    }

    const Objects& objects_;
    Modules& modules_;
    uint32_t* ids_ = system::scratch_array<uint32_t>(unwind::stack_table.end());
};

}  // namespace mi::scan
