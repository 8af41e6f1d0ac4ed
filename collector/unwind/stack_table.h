// All recorded stacks. A frame has a site and a caller, and is of one of two kinds.
//
// Lasting frames are small and cost nothing when a block is freed, so they are used until their table is
// full. After that, new frames are counted, and each is given back when nothing uses it any more. A counted
// frame's caller may be of either kind. Two ids may stand for equal stacks.
#pragma once

#include "unwind/counted_frames.h"
#include "unwind/lasting_frames.h"

namespace mi::unwind {

struct StackTable {
    LastingFrames lasting;
    CountedFrames counted;

    // All ids are below this.
    StackId end() const { return counted.is_started() ? overhead_stack : lasting.end(); }
    bool has(StackId id) const { return is_counted(id) ? counted.has(id) : lasting.has(id); }
    SiteId site_of(StackId id) const { return is_counted(id) ? counted.site_of(id) : lasting.site_of(id); }
    StackId caller_of(StackId id) const {
        return is_counted(id) ? counted.caller_of(id) : lasting.caller_of(id);
    }
};

inline constinit StackTable stack_table;

}  // namespace mi::unwind
