#include "outside/attach/frozen_areas.h"

#include "scan/mapped_files.h"

namespace mi::attach {
namespace {

const Area* find_overlapping(const std::vector<Area>& areas, Range range) {
    const auto found =
        std::ranges::upper_bound(areas, range.begin, {}, [](const Area& each) { return each.range.end; });
    return found != areas.end() && found->range.begin < range.end ? &*found : nullptr;
}

bool is_mapped_file(const Area& area) { return !area.is_module && !scan::is_anonymous(area); }

bool needs_saving(const Area& area, bool has_copy) {
    if (area.shared || area.device || area.droppable) return false;
    const bool is_written = area.huge_tlb || area.anonymous + area.swapped > 0;
    if (!has_copy) return is_written;
    return (is_written || area.writable) &&
           (area.left_out_of_forks || area.wiped_on_fork || is_mapped_file(area));
}

}  // namespace

FrozenAreas::FrozenAreas(pid_t thread) : thread_(thread), maps_(read_proc(thread, "smaps")) { parse(); }

void FrozenAreas::parse() {
    areas_ = areas_in(maps_);
    replica::mark_modules(areas_);
    for (Area& area : areas_) area.device = area.device || (!area.is_module && scan::is_device_file(area));
}

uint64_t FrozenAreas::bytes_to_save(bool has_copy) const {
    uint64_t bytes = 0;
    for (const Area& area : areas_) {
        if (needs_saving(area, has_copy))
            bytes += area.huge_tlb ? area.range.size() : area.anonymous + area.swapped;
    }
    return bytes;
}

void FrozenAreas::read_again(bool has_copy) {
    // Only the old areas' ranges and details are used, since their names point into the text that is replaced
    // next.
    const std::vector<Area> before = std::move(areas_);
    maps_ = read_proc(thread_, has_copy ? "maps" : "smaps");
    parse();
    for (Area& area : areas_) {
        const Area* old = has_copy ? find_overlapping(before, area.range) : nullptr;
        if (old == nullptr || old->inode != area.inode) continue;
        area.anonymous = std::min(old->anonymous, area.range.size());
        area.swapped = old->swapped;
        area.device = old->device;
        area.huge_tlb = old->huge_tlb;
        area.has_userfaultfd = old->has_userfaultfd;
        area.droppable = old->droppable;
        area.wiped_on_fork = old->wiped_on_fork;
        area.left_out_of_forks = old->left_out_of_forks;
    }
}

bool FrozenAreas::save(bool has_copy, LivePages& pages, const std::function<bool()>& should_stop) {
    return std::ranges::all_of(
        areas_, [&](Area& area) { return !needs_saving(area, has_copy) || pages.save(area, should_stop); });
}

std::vector<Range> FrozenAreas::mapped_files() const {
    std::vector<Range> ranges;
    bool follows_one = false;
    for (const Area& area : areas_) {
        // Consecutive mapped files are merged into one range, which then covers nothing else but the gaps
        // between them.
        if (is_mapped_file(area) && !follows_one) ranges.push_back(area.range);
        follows_one = is_mapped_file(area);
        if (follows_one) ranges.back().end = area.range.end;
    }
    return ranges;
}

std::vector<Range> FrozenAreas::compare_with_copy(pid_t copy, const LivePages& pages) {
    const std::string text = read_proc(copy, "smaps");
    const std::vector<Area> copied = areas_in(text);
    std::vector<Range> missing;
    for (Area& area : areas_) {
        if (area.shared || area.device || pages.is_saved(area)) continue;
        const Area* twin = find_overlapping(copied, area.range);
        if (twin != nullptr && !twin->wiped_on_fork && twin->range.covers(area.range)) {
            area.anonymous = std::min(twin->anonymous, area.range.size());
            area.swapped = twin->swapped;
        } else {
            area.anonymous = area.swapped = 0;
            if (area.writable && !area.droppable && !(twin != nullptr && twin->droppable))
                missing.push_back(area.range);
        }
    }
    return missing;
}

}  // namespace mi::attach
