#pragma once

#include "graph/components.h"
#include "questions/common/answer.h"
#include "questions/common/composition.h"

namespace mi {

// One row groups the cycles that consist of the same kinds, and are all live or all leaked. Its figures are
// totals.
struct CycleRow {
    uint64_t cycles = 0;
    Amount shallow;
    uint64_t retained = 0;
    uint64_t entries = 0;  // references from outside that count
    bool leaked = false;
    Node example = none;   // an object in the largest cycle
    uint64_t address = 0;  // of that object
    std::vector<Part> contents;
    std::vector<std::string> fields;  // that close the cycles, where types tell
};

struct Cycles {
    std::vector<CycleRow> rows;
    uint64_t row_count = 0;
    uint64_t cycles = 0;
};

// The strongly connected components over the references that can own. On a tangled heap, this is the
// expensive part of finding cycles.
Components owning_components(const Heap& heap);

Cycles find_cycles(Heap& heap, Names& names, const Components& components, size_t limit);
inline Cycles find_cycles(Heap& heap, Names& names, size_t limit) {
    return find_cycles(heap, names, owning_components(heap), limit);
}

void write_text(const Cycles& cycles, const Context& context, Screen& screen);
Json json_of(const Cycles& cycles);

}  // namespace mi
