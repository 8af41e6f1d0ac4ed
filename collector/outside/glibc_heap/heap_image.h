// What the walk over glibc's heap may ask about a process's memory. Any word in it may be wrong.
#pragma once

#include <functional>
#include <span>

#include "scan/memory.h"

namespace mi::glibc_heap {

using scan::Pages;
using system::Range;

class HeapImage {
public:
    // The private memory that no file backs and that can be read, by rising address, with neighbours merged.
    virtual std::span<const Range> extents() const = 0;

    // The address is aligned, and lies in an extent or in libc's data.
    virtual uintptr_t word(uintptr_t address) const = 0;
    // The same for an address far from the last one.
    virtual uintptr_t distant_word(uintptr_t address) const = 0;

    virtual void for_each_run(Range range, Pages wanted, const std::function<void(Range)>& visit) const = 0;

    // Empty if there is none.
    Range extent_at(uintptr_t address) const {
        const auto found = std::ranges::upper_bound(extents(), address, {}, &Range::end);
        return found != extents().end() && found->contains(address) ? *found : Range{};
    }

protected:
    ~HeapImage() = default;
};

}  // namespace mi::glibc_heap
