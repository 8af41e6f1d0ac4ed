// Tells which stack words can be read without a fault. Unwind tables can be wrong, and a coroutine's
// outermost frame often has none, so the walk checks every address.
//
// The thread's own stack, once probed, stays readable for the thread's life, so that check is one comparison.
// Pages of other stacks are remembered only until the program unmaps something.
#pragma once

#include <atomic>
#include <cstdint>

namespace mi::unwind {

alignas(64) inline constinit std::atomic<uint32_t> unmap_generation{0};

class StackMemory {
public:
    // `top` is the end of the thread's own stack.
    void reset(uintptr_t top);

    bool can_read(uintptr_t address) { return address - low_ < span_ || probe(address); }

    // Forgets the pages of other stacks if the program has unmapped anything since they were probed. Returns
    // whether it did.
    bool forget_stale_pages() { return has_other_pages_ && forget_if_unmapped(); }

private:
    bool probe(uintptr_t address);
    bool forget_if_unmapped();

    uintptr_t low_ = 0;
    uintptr_t span_ = 0;
    uintptr_t floor_ = 0;  // the own stack does not go on below this
    bool has_other_pages_ = false;
    uint32_t generation_ = 0;
    uintptr_t other_pages_[61] = {};  // a prime count, since stacks lie at round distances
};

}  // namespace mi::unwind
