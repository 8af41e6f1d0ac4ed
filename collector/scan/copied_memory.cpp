#include "scan/copied_memory.h"

#include "freeze/holes.h"
#include "scan/address_space.h"
#include "system/regions.h"

namespace mi::scan {
namespace {

bool is_programs_shared_memory(const Area& area) {
    if (!area.shared || area.is_detached || !AddressSpace::may_hold_data(area)) return false;
    const auto region = system::region_from(area.range.begin);
    return !region || !region->range.contains(area.range.begin) || region->owner != system::Owner::profiler;
}

}  // namespace

CopiedMemory::CopiedMemory(const freeze::FrozenProcess& process, uint64_t bytes_for_files,
                           void (*has_let_go)()) {
    PageStates pages(*this);
    MappedFiles files(pages, pagemap_.is_open(), bytes_for_files);
    std::string_view text = process.maps;
    for (size_t index = 0; const auto area = system::take_area(text); index++) {
        if (!freeze::was_hole(index)) files.let_go_of(*area);
    }
    has_let_go();

    read_areas(files);
    sees_shared_pages_ = std::ranges::any_of(areas_, is_programs_shared_memory) && can_see_shared_pages();
    find_hidden(process.maps, files);
}

void CopiedMemory::read_areas(const MappedFiles& files) {
    std::string_view text = system::File::open("/proc/self/smaps").read_into_scratch();
    // Scratch memory moves when it grows, so claim it now, while it still lies where the smaps text says.
    for (const Range& scratch : system::scratch_ranges())
        system::claim_region({scratch, system::Owner::scratch});
    while (const auto area = system::take_area(text)) {
        if (system::find_by_address(files.replaced(), area->range.begin) == nullptr) areas_.push_back(*area);
    }
    for (const MappedFiles::Replaced& each : files.replaced()) areas_.push_back(each.area);
    std::ranges::sort(areas_, {}, [](const Area& area) { return area.range.begin; });
}

void CopiedMemory::find_hidden(std::string_view programs_maps, const MappedFiles& files) {
    while (const auto programs = system::take_area(programs_maps)) {
        const Area* copied = system::find_by_address(areas_, programs->range.begin);
        const auto* replaced = system::find_by_address(files.replaced(), programs->range.begin);
        // Two kinds of area are lost in a child but do not count as hidden: a device's memory, and droppable
        // memory such as getrandom's state. Nothing can rely on a pointer stored in the latter.
        if (copied == nullptr || is_device_file(*programs) || copied->droppable) continue;
        const bool is_unseen = !copied->writable || copied->wiped_on_fork ||
                               (!sees_shared_pages_ && is_programs_shared_memory(*copied));
        if ((programs->writable && is_unseen) || (replaced != nullptr && replaced->is_lost))
            hidden_.push_back({programs->range});
    }
}

// Falls back on mincore in two cases: a forked copy has no page tables for shared memory, and a process that
// is not dumpable cannot open its pagemap.
void CopiedMemory::read_page_states(const Area& area, Range pages, PageState* states) const {
    const bool is_shared = area.shared && !area.is_detached;
    const size_t count = pages.size() / system::page_size;
    if (!is_shared && read_pagemap(pagemap_.descriptor(), pages, states)) return;
    if (is_shared && !sees_shared_pages_) {
        std::fill_n(states, count, PageState::empty);
    } else if (system::call(SYS_mincore, pages.begin, pages.size(), states) == 0) {
        // mincore cannot tell a swapped page from one that was never touched.
        const PageState otherwise = area.swapped > 0 ? PageState::swapped : PageState::empty;
        std::transform(states, states + count, states, [otherwise](PageState in) {
            return (static_cast<uint8_t>(in) & 1) != 0 ? PageState::resident : otherwise;
        });
    } else {
        std::fill_n(states, count, PageState::resident);
    }
}

}  // namespace mi::scan
