#pragma once

#include "queries/caveats.h"
#include "report/breakdowns.h"

namespace mi {

// What the page keeps of every snapshot.
struct Series {
    struct Moment {
        std::string file;
        Process process;
        Caveats caveats;
        uint64_t resident = 0;
        Amount live;
        Amount leaked;
    };
    std::vector<Moment> moments;
    Outline dominators{"live heap"};
    Outline callers{"live heap"};
    Outline kinds{"live heap"};
};

// The JSON that web/data.js describes, safe within a script element. `heap` is the last of the series, and
// `branch_of` what add_by_dominator() gave for it. Trees get about `rows` rows, and lists fewer.
std::string page_data(Heap& heap, Names& names, const Series& series, std::span<const Outline::Id> branch_of,
                      size_t rows);

}  // namespace mi
