#include "scan/page_states.h"

namespace mi::scan {
namespace {

using system::page_size;

constexpr size_t fewest_window_pages = 128, most_window_pages = 1 << 14;

}  // namespace

PageStates::Cursor::Cursor()
    : states(system::scratch_array<uint8_t>(most_window_pages)),
      entries(system::scratch_array<uint64_t>(most_window_pages)) {}

Range PageStates::next_run(const Area& area, Range range, Pages wanted) {
    Cursor& cursor = cursors_.mine();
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

void PageStates::load_window(Cursor& cursor, const Area& area, Range range) const {
    const uintptr_t begin = system::page_down(range.begin);
    const size_t wanted =
        std::clamp((system::page_up(range.end) - begin) / page_size, fewest_window_pages, most_window_pages);
    cursor.window = Range{begin, begin + wanted * page_size}.within(area.range);
    const size_t pages = cursor.window.size() / page_size, bytes = pages * sizeof *cursor.entries;

    // A copy has no page tables for shared memory, and one that is not dumpable may not open its pagemap.
    if ((!area.shared || area.is_detached) &&
        system::call(SYS_pread64, pagemap_.descriptor(), cursor.entries, bytes,
                     begin / page_size * sizeof *cursor.entries) == static_cast<long>(bytes)) {
        constexpr int present_bit = 63, swapped_bit = 62, file_page_bit = 61, guard_bit = 58;
        std::transform(cursor.entries, cursor.entries + pages, cursor.states, [](uint64_t entry) {
            if ((entry >> file_page_bit & 1) != 0 || (entry >> guard_bit & 1) != 0) return empty;
            return (entry >> present_bit & 1) != 0   ? resident
                   : (entry >> swapped_bit & 1) != 0 ? swapped
                                                     : empty;
        });
    } else if (system::call(SYS_mincore, begin, cursor.window.size(), cursor.states) == 0) {
        // mincore cannot tell a swapped page from one that was never touched.
        const State otherwise = area.swapped > 0 ? swapped : empty;
        std::transform(cursor.states, cursor.states + pages, cursor.states,
                       [otherwise](uint8_t in) { return (in & 1) != 0 ? resident : otherwise; });
    } else {
        std::fill_n(cursor.states, pages, resident);
    }
}

}  // namespace mi::scan
