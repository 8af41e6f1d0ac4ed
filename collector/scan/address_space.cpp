#include "scan/address_space.h"

#include "system/regions.h"
#include "system/seccomp.h"

namespace mi::scan {
namespace {

using system::page_size;

constexpr size_t fewest_window_pages = 128, most_window_pages = 1 << 14;

bool is_device_file(const Area& area) {
    const auto is_named = [&area](std::string_view start) { return area.name.starts_with(start); };
    return is_named("/dev/") && !is_named("/dev/zero") && !is_named("/dev/shm/") &&
           !is_named("/dev/hugepages/");
}

bool is_programs_shared_memory(const Area& area) {
    if (!area.shared || !AddressSpace::may_hold_data(area)) return false;
    const auto region = system::region_from(area.range.begin);
    return !region || !region->range.contains(area.range.begin) || region->owner != system::Owner::profiler;
}

// systemd's filter for services has no mincore.
bool try_mincore() {
    uint8_t state = 0;
    return system::call(SYS_mincore, system::page_down(system::address_of(&state)), page_size, &state) == 0;
}

}  // namespace

AddressSpace::Cursor::Cursor()
    : states(system::scratch_array<uint8_t>(most_window_pages)),
      entries(system::scratch_array<uint64_t>(most_window_pages)) {}

AddressSpace::AddressSpace(const freeze::FrozenProcess& process) {
    // All holes are filled before the first scratch memory is mapped. They are told apart afterwards, by
    // being read-only here and writable in the program.
    std::string_view text = process.maps;
    while (const auto area = system::take_area(text)) {
        if (area->writable) fill_hole(area->range);
    }
    pagemap_ = system::File::open("/proc/self/pagemap");
    cursors_.emplace();

    text = system::File::open("/proc/self/smaps").read_into_scratch();
    // Scratch memory moves as it grows, so it is claimed while it still lies where that text says.
    for (const Range& scratch : system::scratch_ranges())
        system::claim_region({scratch, system::Owner::scratch});
    while (const auto area = system::take_area(text)) areas_.push_back(*area);
    present_in_area_ = system::scratch_array<std::atomic<uint64_t>>(areas_.size());
    sees_shared_pages_ =
        std::ranges::any_of(areas_, is_programs_shared_memory) && system::filter_allows(try_mincore);
    find_hidden(process.maps);
}

void AddressSpace::find_hidden(std::string_view programs_maps) {
    while (const auto programs = system::take_area(programs_maps)) {
        const Area* copied = area_at(programs->range.begin);
        // A device's memory is left out of children too, and holds no pointers.
        if (copied == nullptr || !programs->writable || is_device_file(*programs)) continue;
        if (!copied->writable || copied->wiped_on_fork ||
            (!sees_shared_pages_ && is_programs_shared_memory(*copied)))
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
        cursors_->mine().plain = area.range;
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

Range AddressSpace::next_run(const Area& area, Range range, Pages wanted) {
    Cursor& cursor = cursors_->mine();
    const auto skip_while = [&](bool match, uintptr_t at) {
        for (; at < range.end; at = system::page_down(at) + page_size) {
            if (!cursor.window.contains(at)) load_window(cursor, area, {at, range.end});
            const uint8_t state = cursor.states[(at - cursor.window.begin) / page_size];
            if ((state == resident || (state == swapped && wanted == Pages::written)) != match) break;
        }
        return std::min(at, range.end);
    };
    const uintptr_t begin = skip_while(false, range.begin);
    return {begin, skip_while(true, begin)};
}

void AddressSpace::load_window(Cursor& cursor, const Area& area, Range range) const {
    const uintptr_t begin = system::page_down(range.begin);
    const size_t wanted =
        std::clamp((system::page_up(range.end) - begin) / page_size, fewest_window_pages, most_window_pages);
    cursor.window = Range{begin, begin + wanted * page_size}.within(area.range);
    const size_t pages = cursor.window.size() / page_size, bytes = pages * sizeof *cursor.entries;

    // A copy has no page tables for shared memory, and one that is not dumpable may not open its pagemap.
    if (!area.shared &&
        system::call(SYS_pread64, pagemap_.descriptor(), cursor.entries, bytes,
                     begin / page_size * sizeof *cursor.entries) == static_cast<long>(bytes)) {
        constexpr int present_bit = 63, swapped_bit = 62, file_page_bit = 61;
        std::transform(cursor.entries, cursor.entries + pages, cursor.states, [](uint64_t entry) {
            if ((entry >> file_page_bit & 1) != 0) return empty;
            return (entry >> present_bit & 1) != 0   ? resident
                   : (entry >> swapped_bit & 1) != 0 ? swapped
                                                     : empty;
        });
    } else if (system::call(SYS_mincore, begin, cursor.window.size(), cursor.states) == 0) {
        // mincore cannot tell a swapped page from one that was never touched.
        const PageState otherwise = area.swapped > 0 ? swapped : empty;
        std::transform(cursor.states, cursor.states + pages, cursor.states,
                       [otherwise](uint8_t in) { return (in & 1) != 0 ? resident : otherwise; });
    } else {
        std::fill_n(cursor.states, pages, resident);
    }
}

}  // namespace mi::scan
