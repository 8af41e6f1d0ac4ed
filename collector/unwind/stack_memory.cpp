#include "unwind/stack_memory.h"

#include "system/kernel.h"

namespace mi::unwind {

using system::page_size;

void StackMemory::reset(uintptr_t top) {
    *this = {};
    low_ = top & ~(sizeof(void*) - 1);
}

bool StackMemory::probe(uintptr_t address) {
    if (address % sizeof(void*) != 0 || address < page_size) return false;
    // Extend the known part of the thread's own stack downwards. That cannot run into another mapping: the
    // kernel keeps those further than this from the main stack, and other threads' stacks end in a guard
    // page.
    constexpr uintptr_t longest_leap = uintptr_t{64} << 20;
    if (address < low_ && address >= floor_ && low_ - address < longest_leap) {
        const uintptr_t limit = span_ == 0 ? low_ - (sizeof(void*) - 1) : low_ + span_;
        while (address < low_ && system::is_readable(system::page_down(low_ - 1)))
            low_ = system::page_down(low_ - 1);
        span_ = limit > low_ ? limit - low_ : 0;
        if (address >= low_) return true;
        floor_ = low_;
    }

    const uintptr_t page = system::page_down(address);
    uintptr_t& remembered = other_pages_[page / page_size % std::size(other_pages_)];
    if (remembered == page) return true;
    if (!has_other_pages_) generation_ = unmap_generation.load(std::memory_order_acquire);
    if (!system::is_readable(page)) return false;
    has_other_pages_ = true;
    remembered = page;
    return true;
}

bool StackMemory::forget_if_unmapped() {
    if (generation_ == unmap_generation.load(std::memory_order_acquire)) return false;
    std::ranges::fill(other_pages_, 0);
    has_other_pages_ = false;
    return true;
}

}  // namespace mi::unwind
