// The program's address space as the copy has it, and which of its pages hold anything. Workers may
// ask at the same time.
#pragma once

#include <algorithm>
#include <optional>

#include "freeze/frozen_process.h"
#include "scan/faults.h"
#include "system/file.h"
#include "system/proc_maps.h"
#include "system/scratch.h"
#include "system/workers.h"

namespace mi::scan {

using system::Area;
using system::Range;
using system::ScratchVector;

class AddressSpace {
public:
    // Before the copy maps anything: that could land where MADV_DONTFORK has left a hole.
    explicit AddressSpace(const freeze::FrozenProcess& process);

    const ScratchVector<Area>& areas() const { return areas_; }
    const Area* area_at(uintptr_t address) const { return system::find_by_address(areas_, address); }

    // Memory that the program keeps from its children, which reads as zeroes in the copy; and its shared
    // memory, if the kernel does not tell which pages of that exist.
    bool is_hidden(uintptr_t address) const { return system::find_by_address(hidden_, address) != nullptr; }
    uint64_t hidden_bytes() const;

    // Whether the copy reads there what the program would, with absent pages being zeroes.
    bool is_faithful(Range range) {
        return (cursors_->mine().plain.covers(range) || is_plain(range)) && !has_faulted(range);
    }

    enum class Pages { resident, written };

    // Calls `visit(run)` for each run of such pages within `range`. Reading any other page would find no
    // pointer, and could make it resident for the program too.
    template <class Visit>
    void for_each_run(Range range, Pages wanted, Visit visit) {
        for (const Area& area : areas_in(range)) {
            if (!may_hold_data(area) || (area.shared && !sees_shared_pages_)) continue;
            for (Range rest = range.within(area.range), run; !(run = next_run(area, rest, wanted)).empty();) {
                rest.begin = run.end;
                visit(run);
            }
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
    enum PageState : uint8_t { empty, resident, swapped };
    struct Hidden {
        Range range;
    };

    // Where one worker last looked.
    struct Cursor {
        Cursor();

        Range plain;  // the last area that was found to be private, anonymous and not hidden
        Range window;
        uint8_t* states;  // of the window's pages
        uint64_t* entries;
    };

    void find_hidden(std::string_view programs_maps);
    std::span<const Area> areas_in(Range range) const;
    bool is_plain(Range range);
    Range next_run(const Area& area, Range range, Pages wanted);
    void load_window(Cursor& cursor, const Area& area, Range range) const;

    ScratchVector<Area> areas_;
    ScratchVector<Hidden> hidden_;
    bool sees_shared_pages_ = false;
    std::atomic<uint64_t>* present_in_area_ = nullptr;  // 0 until counted
    system::File pagemap_;
    std::optional<system::PerWorker<Cursor>> cursors_;
};

}  // namespace mi::scan
