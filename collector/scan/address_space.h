// The program's address space, and which of its pages hold anything. Workers may ask at the same time.
#pragma once

#include <algorithm>

#include "scan/faults.h"
#include "scan/page_states.h"

namespace mi::scan {

class AddressSpace {
public:
    explicit AddressSpace(const Memory& memory) : memory_(memory) {}

    const ScratchVector<Area>& areas() const { return areas_; }
    const Area* area_at(uintptr_t address) const { return system::find_by_address(areas_, address); }

    // Whether the contents at `address` are unavailable, and read as zeroes.
    bool is_hidden(uintptr_t address) const { return system::find_by_address(hidden_, address) != nullptr; }
    uint64_t hidden_bytes() const;

    // Whether reading `range` gives what the program would see, with absent pages really being zeroes.
    bool is_faithful(Range range) {
        return (plain_.mine().covers(range) || is_plain(range)) && !has_faulted(range);
    }

    // See Memory::peek.
    const char* peek(Range range) const { return memory_.peek(range); }

    using Pages = scan::Pages;

    // Calls `visit(run)` for each run of `wanted` pages within `range`. Other pages hold no pointers, and
    // reading one could make it resident for the program too.
    template <class Visit>
    void for_each_run(Range range, Pages wanted, Visit visit) {
        for (const Area& area : system::overlapping(areas_, range)) {
            if (may_hold_data(area)) pages_.for_each_run(area, range.within(area.range), wanted, visit);
        }
    }

    uint64_t present_bytes(Range range);
    bool is_written(Range range);

    // How much `range` adds to the resident size, not counting file pages. For shared memory, it counts the
    // pages that any process has touched.
    uint64_t resident_bytes(Range range);

    static bool may_hold_data(const Area& area) {
        return !area.device &&
               (area.shared || area.huge_tlb ? area.writable : area.anonymous + area.swapped > 0);
    }

private:
    using Hidden = Memory::Hidden;

    bool is_plain(Range range);

    const Memory& memory_;
    const ScratchVector<Area> areas_ = memory_.areas();
    const ScratchVector<Hidden> hidden_ = memory_.hidden();
    // Each is 0 until it is counted.
    std::atomic<uint64_t>* present_in_area_ = system::scratch_array<std::atomic<uint64_t>>(areas_.size());
    PageStates pages_{memory_};
    // The last area that each worker has found to be private, anonymous and not hidden.
    system::PerWorker<Range> plain_;
};

}  // namespace mi::scan
