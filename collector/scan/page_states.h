// Which pages of an area hold anything. Workers may ask at the same time.
#pragma once

#include "system/file.h"
#include "system/proc_maps.h"
#include "system/workers.h"

namespace mi::scan {

using system::Area;
using system::Range;

enum class Pages { resident, written };

class PageStates {
public:
    // Calls `visit(run)` for each run of such pages within `range`, which lies in `area`. The pages of a
    // private file mapping count only once they have been written.
    template <class Visit>
    void for_each_run(const Area& area, Range range, Pages wanted, Visit visit) {
        for (Range run; !(run = next_run(area, range, wanted)).empty();) {
            range.begin = run.end;
            visit(run);
        }
    }

    // Without it, a file's cached pages cannot be told from written ones.
    bool has_pagemap() const { return pagemap_.is_open(); }

    // After a mapping has been replaced.
    void forget() { cursors_.mine().window = {}; }

private:
    enum State : uint8_t { empty, resident, swapped };

    // Where one worker last looked.
    struct Cursor {
        Cursor();

        Range window;
        uint8_t* states;  // of the window's pages
        uint64_t* entries;
    };

    Range next_run(const Area& area, Range range, Pages wanted);
    void load_window(Cursor& cursor, const Area& area, Range range) const;

    system::File pagemap_ = system::File::open("/proc/self/pagemap");
    system::PerWorker<Cursor> cursors_;
};

}  // namespace mi::scan
