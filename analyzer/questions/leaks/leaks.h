#pragma once

#include "graph/components.h"
#include "questions/common/answer.h"
#include "questions/common/composition.h"
#include "questions/leaks/hidden_leaks.h"
#include "questions/leaks/suppressions.h"

namespace mi {

// One row groups the islands that consist of the same kinds, and whose heads were allocated by the same
// calls. Its figures are totals.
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
    std::string head_type;            // empty if it has none
    std::string old_pointer;          // where the doubtful or dead reference to it lies, if there is one
    std::string doubt;                // why it is only possibly leaked
};

struct LeakList {
    Bits blocks;
    Amount total;
    uint64_t islands = 0;
    std::vector<LeakRow> rows;
    uint64_t row_count = 0;
};

// The LeakList base has what is certainly leaked.
struct Leaks : LeakList {
    LeakList possible;
    std::vector<HiddenLeaks> hidden;
    std::string with_unsure_slots;       // the type that has most references whose slots may be unused
    std::vector<Suppressed> suppressed;  // in none of the other figures
};

// Groups `blocks` into islands: the components that references connect, ignoring dead ones.
Components islands_among(const Heap& heap, const Bits& blocks);

Leaks find_leaks(Heap& heap, Names& names, size_t limit, const std::vector<std::string>& suppressions = {});

void write_text(const Leaks& leaks, const Context& context, Screen& screen);
Json json_of(const Leaks& leaks);

// The parts that `mi check` shares.
void write_suppressed(const std::vector<Suppressed>& rows, Screen& screen);
Json json_of(const LeakRow& row);
Json json_of(const HiddenLeaks& hidden);
Json json_of(const Suppressed& row);

}  // namespace mi
