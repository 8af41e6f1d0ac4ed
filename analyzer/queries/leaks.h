#pragma once

#include "queries/contents.h"
#include "queries/suppressions.h"

namespace mi {

// Islands made of the same kinds, whose heads were allocated by the same calls. The figures are totals.
struct LeakRow {
    uint64_t islands = 0;
    Amount amount;
    bool cyclic = false;
    // The head of the largest island:
    Node example = none;
    uint64_t address = 0;
    std::vector<CallFrame> stack;  // without plumbing
    std::vector<Part> contents;
    std::vector<std::string> fields;  // that close the cycles, where types tell
};

struct Leaks {
    Amount total;
    uint64_t islands = 0;
    std::vector<LeakRow> rows;
    uint64_t row_count = 0;
    std::vector<Suppressed> suppressed;  // in none of the other figures
};

Leaks find_leaks(Heap& heap, Names& names, size_t limit, const std::vector<std::string>& suppressions = {});

}  // namespace mi
