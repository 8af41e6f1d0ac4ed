#include "scan/page_states.h"

namespace mi::scan {

using system::page_size;

Range PageStates::next_run(const Area& area, Range range, Pages wanted) {
    Cursor& cursor = cursors_.mine();
    const auto skip_while = [&](bool match, uintptr_t at) {
        for (; at < range.end; at = system::page_down(at) + page_size) {
            if (!cursor.window.contains(at)) load_window(cursor, area, {at, range.end});
            const PageState state = cursor.states[(at - cursor.window.begin) / page_size];
            const bool is_wanted =
                state == PageState::resident || (state == PageState::swapped && wanted == Pages::written);
            if (is_wanted != match) break;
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
    memory_.read_page_states(area, cursor.window, cursor.states);
}

}  // namespace mi::scan
