// Which pages of an area hold anything. Workers may ask at the same time.
#pragma once

#include "scan/memory.h"
#include "system/workers.h"

namespace mi::scan {

class PageStates {
public:
    explicit PageStates(const Memory& memory) : memory_(memory) {}

    // Calls `visit(run)` for each run of such pages within `range`, which lies in `area`. The pages of a
    // private file mapping count only once they have been written.
    template <class Visit>
    void for_each_run(const Area& area, Range range, Pages wanted, Visit visit) {
        for (Range run; !(run = next_run(area, range, wanted)).empty();) {
            range.begin = run.end;
            visit(run);
        }
    }

    // After a mapping has been replaced.
    void forget() { cursors_.mine().window = {}; }

private:
    static constexpr size_t fewest_window_pages = 128, most_window_pages = 1 << 14;

    // Where one worker last looked.
    struct Cursor {
        Range window;
        PageState* states = system::scratch_array<PageState>(most_window_pages);  // of the window's pages
    };

    Range next_run(const Area& area, Range range, Pages wanted);
    void load_window(Cursor& cursor, const Area& area, Range range) const;

    const Memory& memory_;
    system::PerWorker<Cursor> cursors_;
};

}  // namespace mi::scan
