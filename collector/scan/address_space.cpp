#include "scan/address_space.h"

#include "freeze/holes.h"
#include "system/regions.h"

namespace mi::scan {
namespace {

bool is_programs_shared_memory(const Area& area) {
    if (!area.shared || area.is_detached || !AddressSpace::may_hold_data(area)) return false;
    const auto region = system::region_from(area.range.begin);
    return !region || !region->range.contains(area.range.begin) || region->owner != system::Owner::profiler;
}

}  // namespace

AddressSpace::AddressSpace(const freeze::FrozenProcess& process, uint64_t bytes_for_files,
                           void (*has_let_go)()) {
    pages_.emplace();
    plain_.emplace();
    MappedFiles files(*pages_, bytes_for_files);
    std::string_view text = process.maps;
    for (size_t index = 0; const auto area = system::take_area(text); index++) {
        if (!freeze::was_hole(index)) files.let_go_of(*area);
    }
    has_let_go();

    read_areas(files);
    sees_shared_pages_ = std::ranges::any_of(areas_, is_programs_shared_memory) && can_see_shared_pages();
    find_hidden(process.maps, files);
}

void AddressSpace::read_areas(const MappedFiles& files) {
    std::string_view text = system::File::open("/proc/self/smaps").read_into_scratch();
    // Scratch memory moves as it grows, so it is claimed while it still lies where that text says.
    for (const Range& scratch : system::scratch_ranges())
        system::claim_region({scratch, system::Owner::scratch});
    while (const auto area = system::take_area(text)) {
        if (system::find_by_address(files.replaced(), area->range.begin) == nullptr) areas_.push_back(*area);
    }
    for (const MappedFiles::Replaced& each : files.replaced()) areas_.push_back(each.area);
    std::ranges::sort(areas_, {}, [](const Area& area) { return area.range.begin; });
    present_in_area_ = system::scratch_array<std::atomic<uint64_t>>(areas_.size());
}

void AddressSpace::find_hidden(std::string_view programs_maps, const MappedFiles& files) {
    while (const auto programs = system::take_area(programs_maps)) {
        const Area* copied = area_at(programs->range.begin);
        const auto* replaced = system::find_by_address(files.replaced(), programs->range.begin);
        // A device's memory is left out of children too. Droppable memory, such as the state of getrandom, is
        // wiped in them, but nothing can rely on a pointer in it.
        if (copied == nullptr || is_device_file(*programs) || copied->droppable) continue;
        const bool is_unseen = !copied->writable || copied->wiped_on_fork ||
                               (!sees_shared_pages_ && is_programs_shared_memory(*copied));
        if ((programs->writable && is_unseen) || (replaced != nullptr && replaced->is_lost))
            hidden_.push_back({programs->range});
    }
}

uint64_t AddressSpace::hidden_bytes() const {
    uint64_t bytes = 0;
    for (const Hidden& each : hidden_) bytes += each.range.size();
    return bytes;
}

std::span<const Area> AddressSpace::areas_in(Range range) const {
    return {std::ranges::partition_point(areas_,
                                         [range](const Area& area) { return area.range.end <= range.begin; }),
            std::ranges::partition_point(areas_,
                                         [range](const Area& area) { return area.range.begin < range.end; })};
}

uint64_t AddressSpace::present_bytes(Range range) {
    uint64_t bytes = 0;
    for_each_run(range, Pages::resident, [&bytes](Range run) { bytes += run.size(); });
    return bytes;
}

bool AddressSpace::is_written(Range range) {
    uint64_t bytes = 0;
    for_each_run(range, Pages::written, [&bytes](Range run) { bytes += run.size(); });
    return bytes == range.size();
}

bool AddressSpace::is_plain(Range range) {
    for (const Area& area : areas_in(range)) {
        const Hidden* hidden = std::ranges::partition_point(
            hidden_, [&area](const Hidden& each) { return each.range.end <= area.range.begin; });
        if (area.range.begin > range.begin || area.file || area.shared || area.device ||
            (hidden != hidden_.end() && hidden->range.begin < area.range.end)) {
            return false;
        }
        plain_->mine() = area.range;
        range.begin = area.range.end;
    }
    return range.empty();
}

// A page that was only read is present, but is the kernel's zero page and costs nothing. Only an area's
// total leaves those out, so they are taken to be spread evenly over it.
uint64_t AddressSpace::resident_bytes(Range range) {
    uint64_t bytes = 0;
    for (const Area& area : areas_in(range)) {
        if (area.shared || area.huge_tlb) {
            bytes += present_bytes(range.within(area.range));
        } else if (range.covers(area.range)) {
            bytes += area.anonymous;
        } else if (const uint64_t part = present_bytes(range.within(area.range)); part > 0) {
            std::atomic<uint64_t>& whole = present_in_area_[&area - areas_.begin()];
            if (whole == 0) whole = present_bytes(area.range);
            bytes += static_cast<uint64_t>(static_cast<unsigned __int128>(part) *
                                           std::min(area.anonymous, whole.load()) / whole);
        }
    }
    return bytes;
}

}  // namespace mi::scan
