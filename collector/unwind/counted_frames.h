// Reference-counted stack frames, used once the table of lasting frames is full. A reference is called a
// "use", and is held by a block, by a callee frame, or by a thread's last walk. A frame is freed when its
// last use ends.
//
// The frames are the slots of a hash table, so a frame's id is its index. A slot is one word:
//
//   bits 0-17  uses        bits 18-39  site        bits 40-63  caller
//
// Each change is one compare-and-swap of that word, so nothing waits. A use begins before the id is stored
// anywhere, and ends after the id is gone. So the worst that a stopped thread, or one lost in a fork, can do
// is keep a frame too long. The same goes for a use that is never ended, and for a count that reaches its
// maximum, where it stays.
#pragma once

#include <atomic>
#include <cstdint>

#include "unwind/rule_cache.h"
#include "unwind/stack_id.h"

namespace mi::unwind {

class CountedFrames {
public:
    // Each thread is assigned a lane, which is part of the hash. Threads in different lanes then get separate
    // frames for the same call, and do not contend for one count.
    static constexpr uint32_t lane_count = 16;

    // Finds or adds the frame for a call at `site` under `caller`, and begins a use of it. `caller` must stay
    // in use during the call. Returns no_stack if there is no room.
    StackId extend(StackId caller, SiteId site, uint32_t lane);

    // These take any id, and do nothing unless it is a counted one. It must be in use.
    void begin_use(StackId id);
    void end_use(StackId id);

    bool is_started() const { return slots_.load() != nullptr; }
    bool has(StackId id) const { return is_started() && slot(id).load() != 0; }
    SiteId site_of(StackId id) const { return (slot(id).load() >> site_shift) % (1 << site_bits); }
    StackId caller_of(StackId id) const { return slot(id).load() >> caller_shift; }

private:
    using Slot = std::atomic<uint64_t>;
    static constexpr int caller_shift = 64 - stack_id_bits, site_shift = caller_shift - site_bits;
    static constexpr uint64_t most_uses = (uint64_t{1} << site_shift) - 1;

    Slot& slot(StackId id) const { return slots_.load(std::memory_order_acquire)[id - first_counted_stack]; }
    bool begin_use_if(StackId id, uint64_t frame);

    std::atomic<Slot*> slots_{nullptr};
};

}  // namespace mi::unwind
