// The stacks that objects use, numbered without gaps.
#pragma once

#include "scan/modules.h"
#include "scan/objects.h"

namespace mi::scan {

class UsedStacks {
public:
    UsedStacks(const Objects& objects, Modules& modules) : objects_(objects), modules_(modules) {
        for_each([this](unwind::StackId id) { place_of(unwind::stack_table.site_of(id)); });
    }

    void write(format::SnapshotWriter& writer) {
        for_each([&](unwind::StackId id) {
            const unwind::SiteId site = unwind::stack_table.site_of(id);
            const auto kind = site == unwind::generated_site   ? format::FrameKind::generated
                              : site == unwind::truncated_site ? format::FrameKind::truncated
                                                               : format::FrameKind::code;
            ids_[id] = writer.stack_frame(ids_[unwind::stack_table.caller_of(id)], kind, place_of(site));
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

    format::Place place_of(unwind::SiteId site) {
        return site > unwind::truncated_site ? modules_.place_of(site) : format::Place{};
    }

    const Objects& objects_;
    Modules& modules_;
    uint32_t* ids_ = system::scratch_array<uint32_t>(unwind::stack_table.end());
};

}  // namespace mi::scan
