// A stopped process's areas, and how the contents of each are kept for the scan.
#pragma once

#include "outside/attach/live_pages.h"

namespace mi::attach {

// Reading smaps walks the page tables, which takes as long as a fork. So its details are read before and
// after the stop, and only the list of areas during it.
class FrozenAreas {
public:
    // Before the stop.
    explicit FrozenAreas(pid_t thread);
    FrozenAreas(const FrozenAreas&) = delete;
    FrozenAreas& operator=(const FrozenAreas&) = delete;

    const std::vector<Area>& all() const { return areas_; }
    std::string_view maps() const { return maps_; }

    // The bytes that `save` would copy.
    uint64_t bytes_to_save(bool has_copy) const;

    // During the stop. Without a forked copy the stop is long anyway, so the details are read again too.
    void read_again(bool has_copy);
    // Saves the areas that the forked copy lacks, or without a copy all private ones.
    bool save(bool has_copy, LivePages& pages, const std::function<bool()>& should_stop);
    // The mappings of files other than modules.
    std::vector<Range> mapped_files() const;

    // After the stop. Returns the areas that have been neither saved nor copied.
    std::vector<Range> compare_with_copy(pid_t copy, const LivePages& pages);

private:
    void parse();

    pid_t thread_;
    std::string maps_;
    std::vector<Area> areas_;
};

}  // namespace mi::attach
