#include "scan/address_space.h"

namespace mi::scan {

uint64_t AddressSpace::hidden_bytes() const {
    uint64_t bytes = 0;
    for (const Hidden& each : hidden_) bytes += each.range.size();
    return bytes;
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
    for (const Area& area : system::overlapping(areas_, range)) {
        const Hidden* hidden = std::ranges::partition_point(
            hidden_, [&area](const Hidden& each) { return each.range.end <= area.range.begin; });
        if (area.range.begin > range.begin || area.file || area.shared || area.device ||
            (hidden != hidden_.end() && hidden->range.begin < area.range.end)) {
            return false;
        }
        plain_.mine() = area.range;
        range.begin = area.range.end;
    }
    return range.empty();
}

// A page that was only read is present, but it maps the kernel's zero page and costs nothing. The area's
// total in smaps leaves such pages out. If the kernel cannot tell us which they are, we assume that they are
// spread evenly.
uint64_t AddressSpace::resident_bytes(Range range) {
    uint64_t bytes = 0;
    for (const Area& area : system::overlapping(areas_, range)) {
        if (area.shared || area.huge_tlb) {
            bytes += present_bytes(range.within(area.range));
        } else if (range.covers(area.range)) {
            bytes += area.anonymous;
        } else if (const uint64_t part = present_bytes(range.within(area.range)); part > 0) {
            std::atomic<uint64_t>& whole = present_in_area_[&area - areas_.begin()];
            if (whole == 0) whole = present_bytes(area.range);
            const std::optional<uint64_t> only_read =
                whole <= area.anonymous ? 0 : memory_.zero_page_bytes(area, range.within(area.range));
            bytes +=
                only_read
                    ? part - std::min(part, *only_read)
                    : static_cast<uint64_t>(static_cast<unsigned __int128>(part) * area.anonymous / whole);
        }
    }
    return bytes;
}

}  // namespace mi::scan
