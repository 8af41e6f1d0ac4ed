#pragma once

#include "heap/names.h"
#include "questions/common/answer.h"

namespace mi {

struct WasteRow {
    enum class Kind : uint8_t { slack, duplicates, padding, boxing, buckets, spare, cleared, expired };
    Kind kind = Kind::slack;
    std::string name;  // a type, or the site of untyped blocks
    uint64_t saving = 0;
    uint64_t count = 0;  // of the blocks or instances that would change
    std::string owner;   // a path from a root
    std::string change;
    std::string example = {};    // of duplicates in a snapshot with contents: the value that wastes most
    uint64_t example_count = 0;  // the part of `count` that has it
};

inline constexpr const char* waste_kinds[] = {"slack",   "duplicates", "padding", "boxing",
                                              "buckets", "spare",      "cleared", "expired"};

// Rows may overlap: a block that is no longer duplicated has no padding either.
struct Waste {
    std::vector<WasteRow> rows;
    uint64_t row_count = 0;
    uint64_t live = 0;
    uint64_t typed = 0;  // only duplicates are found in the rest
};

Waste find_waste(Heap& heap, Names& names, size_t limit);

void write_text(const Waste& waste, const Context& context, Screen& screen);
Json json_of(const Waste& waste);

}  // namespace mi
