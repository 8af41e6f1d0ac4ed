#pragma once

#include "heap/names.h"
#include "questions/common/answer.h"

namespace mi {

enum class Grouping : uint8_t { object, type, site, module, kind, tier, value };

inline constexpr const char* no_tier = "(no tier)";

struct TopRow {
    std::string name;
    std::string location;             // of a site: the line that allocated most
    std::optional<uint64_t> address;  // of an object
    Amount shallow;
    uint64_t retained = 0;
    uint64_t mapped = 0;  // resident bytes of the mappings in the row
    bool leaked = false;  // for an object
    // Where a runtime has declared objects:
    std::optional<uint64_t> used = {};
    std::string category = {};  // of an object or a type
};

struct Top {
    Grouping grouping = Grouping::object;
    std::vector<TopRow> rows;
    uint64_t row_count = 0;
    std::optional<ResidentMemory> resident = {};  // beside kinds, for the static data and the stacks
};

// What a ranking covers: the live heap if nothing is selected, or else the selected objects and all that
// the selected roots hold, alone or jointly.
Bits objects_to_rank(const Heap& heap, const std::optional<Bits>& selection);

Top top(Heap& heap, Names& names, const Bits& objects, Grouping grouping, size_t limit);

void write_text(const Top& top, const Context& context, Screen& screen);
Json json_of(const Top& top);

}  // namespace mi
