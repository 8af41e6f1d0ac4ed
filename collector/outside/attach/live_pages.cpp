#include "outside/attach/live_pages.h"

#include <sys/mman.h>

#include <cstring>

#include "outside/replica/outcome.h"
#include "scan/faults.h"

namespace mi::attach {
namespace {

using scan::PageState;
using system::page_size;

constexpr size_t window_pages = 1024, store_size = 8 * window_pages * page_size;

void end_unless(bool is_alive) {
    if (!is_alive) system::exit_process(replica::lost_subject);
}

// Calls `visit(run, state)` for each run of pages in one state. False if the process has ended.
template <class Visit>
bool for_each_run(const ProcessMemory& memory, const Area& area, Range pages, Visit visit) {
    PageState states[window_pages];
    while (!pages.empty()) {
        const Range window = pages.within({pages.begin, pages.begin + window_pages * page_size});
        if (!memory.read_page_states(area, window, states)) return false;
        for (size_t first = 0, end = 0, count = window.size() / page_size; first < count; first = end) {
            while (end < count && states[end] == states[first]) end++;
            if (!visit(Range{window.begin + first * page_size, window.begin + end * page_size},
                       states[first]))
                return false;
        }
        pages.begin = window.end;
    }
    return true;
}

}  // namespace

LivePages::~LivePages() {
    for (const Range store : stores_) munmap(system::pointer_to(store.begin), store.size());
}

char* LivePages::room_for(size_t bytes) {
    if (room_.size() < bytes) {
        void* store = system::map_pages(store_size);
        if (store == nullptr) return nullptr;
        // Page faults would take half of the stop.
        madvise(store, store_size, MADV_HUGEPAGE);
        room_ =
            stores_.emplace_back(Range{system::address_of(store), system::address_of(store) + store_size});
    }
    return system::pointer_to<char>(std::exchange(room_.begin, room_.begin + bytes));
}

bool LivePages::save(Area& area, const std::function<bool()>& should_stop) {
    saved_areas_.push_back(area.range.begin);
    uint64_t resident = 0, swapped = 0;
    const bool is_whole = for_each_run(process_, area, area.range, [&](Range run, PageState state) {
        if (state == PageState::empty) return true;
        char* const bytes = room_for(run.size());
        (state == PageState::resident ? resident : swapped) += run.size();
        runs_.push_back({run, state, bytes});
        return bytes != nullptr && process_.read_pages(run, bytes, scan::note_lost) && !should_stop();
    });
    // Pages that were only read are present too, and only smaps leaves those out.
    area.anonymous = area.anonymous != 0 ? std::min(area.anonymous, resident) : resident;
    area.swapped = swapped;
    return is_whole;
}

bool LivePages::is_saved(const Area& area) const {
    return std::ranges::binary_search(saved_areas_, area.range.begin);
}

std::span<const LivePages::Run> LivePages::runs_in(Range range) const {
    const auto first =
        std::ranges::upper_bound(runs_, range.begin, {}, [](const Run& run) { return run.range.end; });
    return {first, std::partition_point(first, runs_.end(),
                                        [range](const Run& run) { return run.range.begin < range.end; })};
}

// For a single page or less. That is requested only where a block lies, and checking first whether the page
// exists would double the cost.
bool LivePages::is_harmless_to_read(const Area& area) const {
    return copy_ && !area.file && !area.shared && !is_saved(area);
}

bool LivePages::read_part(const Area& area, Range part, char* bytes) const {
    return is_harmless_to_read(area) && origin_of(area).read(part.begin, bytes, part.size());
}

void LivePages::read(const Area& area, Range pages, char* bytes) const {
    const ProcessMemory& origin = origin_of(area);
    if (pages.size() == page_size && is_harmless_to_read(area)) {
        end_unless(origin.read_pages(pages, bytes, scan::note_lost));
    } else if (area.is_module) {
        // A module's last page may lie past the end of its file.
        end_unless(origin.read_pages(pages, bytes, [](uintptr_t) {}));
    } else if (is_saved(area) || (!area.shared && !area.huge_tlb && area.anonymous + area.swapped == 0)) {
        memset(bytes, 0, pages.size());
    } else {
        // Reading a page that is absent could make it resident, or wait for the program's userfaultfd.
        end_unless(for_each_run(origin, area, pages, [&](Range run, PageState state) {
            char* const part = bytes + (run.begin - pages.begin);
            if (state == PageState::empty) memset(part, 0, run.size());
            return state == PageState::empty || origin.read_pages(run, part, scan::note_lost);
        }));
    }
    for (const Run& run : runs_in(pages)) {
        const Range part = run.range.within(pages);
        memcpy(bytes + (part.begin - pages.begin), run.bytes + (part.begin - run.range.begin), part.size());
    }
}

void LivePages::read_page_states(const Area& area, Range pages, PageState* states) const {
    if (!is_saved(area)) return end_unless(origin_of(area).read_page_states(area, pages, states));
    std::fill_n(states, pages.size() / page_size, PageState::empty);
    for (const Run& run : runs_in(pages)) {
        const Range part = run.range.within(pages);
        std::fill_n(states + (part.begin - pages.begin) / page_size, part.size() / page_size, run.state);
    }
}

}  // namespace mi::attach
