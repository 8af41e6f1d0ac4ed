#pragma once

#include "graph/components.h"
#include "questions/common/answer.h"
#include "questions/common/composition.h"

namespace mi {

// Cycles made of the same kinds, and either all live or all leaked. The figures are totals.
struct CycleRow {
    uint64_t cycles = 0;
    Amount shallow;
    uint64_t retained = 0;
    uint64_t entries = 0;  // references from outside that count
    bool leaked = false;
    Node example = none;   // a member of the largest
    uint64_t address = 0;  // of that
    std::vector<Part> contents;
    std::vector<std::string> fields;  // that close the cycles, where types tell
};

struct Cycles {
    std::vector<CycleRow> rows;
    uint64_t row_count = 0;
    uint64_t cycles = 0;
};

// The strong components of the references that can own. On a tangled heap they are the costly part.
Components owning_components(const Heap& heap);

Cycles find_cycles(Heap& heap, Names& names, const Components& components, size_t limit);
inline Cycles find_cycles(Heap& heap, Names& names, size_t limit) {
    return find_cycles(heap, names, owning_components(heap), limit);
}

void write_text(const Cycles& cycles, const Context& context, Screen& screen);
Json json_of(const Cycles& cycles);

}  // namespace mi
