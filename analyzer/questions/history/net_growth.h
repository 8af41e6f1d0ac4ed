// Young blocks are growth only if they have not replaced older ones. The allocation samples tell, for each
// stack, how much has been freed of what was live midway through the process's life.
#pragma once

#include <functional>

#include "heap/heap.h"

namespace mi {

// In bytes, since History::midway.
struct NetGrowth {
    double young = 0;
    double net = 0;
    double variance = 0;  // of `net`
};

// row_of(block) is below `rows`, or none.
std::vector<NetGrowth> net_growth(const Snapshot& snapshot, size_t rows,
                                  const std::function<uint32_t(Node)>& row_of);

}  // namespace mi
