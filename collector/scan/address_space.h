// The program's address space as the copy has it, and which of its pages hold anything. Workers may
// ask at the same time.
#pragma once

#include <algorithm>
#include <optional>

#include "freeze/frozen_process.h"
#include "scan/faults.h"
#include "scan/mapped_files.h"
#include "scan/page_states.h"

namespace mi::scan {

using system::ScratchVector;

class AddressSpace {
public:
    // It calls `has_let_go` as soon as the copy holds none of the program's files; see MappedFiles.
    AddressSpace(const freeze::FrozenProcess& process, uint64_t bytes_for_files, void (*has_let_go)());

    const ScratchVector<Area>& areas() const { return areas_; }
    const Area* area_at(uintptr_t address) const { return system::find_by_address(areas_, address); }

    // Memory that the program keeps from its children, which reads as zeroes in the copy; its shared
    // memory, if the kernel does not tell which pages of that exist; and mapped files that could not be kept.
    bool is_hidden(uintptr_t address) const { return system::find_by_address(hidden_, address) != nullptr; }
    uint64_t hidden_bytes() const;

    // Whether the copy reads there what the program would, with absent pages being zeroes.
    bool is_faithful(Range range) {
        return (plain_->mine().covers(range) || is_plain(range)) && !has_faulted(range);
    }

    using Pages = scan::Pages;

    // Calls `visit(run)` for each run of such pages within `range`. Reading any other page would find no
    // pointer, and could make it resident for the program too.
    template <class Visit>
    void for_each_run(Range range, Pages wanted, Visit visit) {
        for (const Area& area : areas_in(range)) {
            if (may_hold_data(area) && (!area.shared || area.is_detached || sees_shared_pages_))
                pages_->for_each_run(area, range.within(area.range), wanted, visit);
        }
    }

    uint64_t present_bytes(Range range);
    bool is_written(Range range);

    // What `range` adds to the resident size, files aside; for shared memory, what any process has touched.
    uint64_t resident_bytes(Range range);

    static bool may_hold_data(const Area& area) {
        return !area.device &&
               (area.shared || area.huge_tlb ? area.writable : area.anonymous + area.swapped > 0);
    }

private:
    struct Hidden {
        Range range;
    };

    void read_areas(const MappedFiles& files);
    void find_hidden(std::string_view programs_maps, const MappedFiles& files);
    std::span<const Area> areas_in(Range range) const;
    bool is_plain(Range range);

    ScratchVector<Area> areas_;
    ScratchVector<Hidden> hidden_;
    bool sees_shared_pages_ = false;
    std::atomic<uint64_t>* present_in_area_ = nullptr;  // 0 until counted
    std::optional<PageStates> pages_;
    // The last area that each worker has found to be private, anonymous and not hidden.
    std::optional<system::PerWorker<Range>> plain_;
};

}  // namespace mi::scan
