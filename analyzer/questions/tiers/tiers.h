#pragma once

#include "questions/common/answer.h"
#include "questions/common/composition.h"
#include "questions/tiers/missing_sides.h"

namespace mi {

struct CrossingRow {
    std::string name;
    std::string from, to;
    uint64_t count = 0;
    uint64_t reached_from = 0;  // objects on its own side from which a search comes here
};

// Islands that span the same tiers through the same fields.
struct SpanningRow {
    uint64_t islands = 0;
    Amount amount;
    uint64_t address = 0;
    std::vector<std::string> tiers, fields;
};

struct CallRow {
    std::string method;
    std::string from, to;
    uint64_t count = 0;
    std::vector<CallFrame> stack;
};

// A search that starts at a selection, and follows every owning reference.
struct Search {
    uint64_t objects = 0;
    uint64_t crossings = 0;
    uint64_t crossings_after_cut = 0;
};

struct Tiers {
    bool has_tiers = false;
    uint64_t crossings = 0, islands = 0, calls = 0;
    std::vector<CrossingRow> fields;  // with a selection, those that its search passes
    std::vector<SpanningRow> island_rows;
    std::vector<CallRow> call_rows;
    uint64_t field_count = 0, island_row_count = 0, call_row_count = 0;
    std::vector<MissingSide> missing;
    std::optional<Search> search;
    std::optional<CrossingRow> cut;  // the field to move or cut
};

Tiers find_tiers(Heap& heap, Names& names, const std::optional<Bits>& selection, size_t limit);

void write_text(const Tiers& tiers, const Context& context, Screen& screen);
Json json_of(const Tiers& tiers);

}  // namespace mi
