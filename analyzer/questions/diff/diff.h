// What grew between snapshots.
#pragma once

#include "questions/common/answer.h"
#include "questions/common/caveats.h"
#include "questions/diff/census.h"

namespace mi {

enum class Trend : uint8_t { unknown, steady, levelled, uneven, churn, shrinking };
inline constexpr const char* trend_names[] = {"", "steady", "levelled off", "uneven", "churn", "shrinking"};

// Of three or more sizes. `freed` is how many bytes were seen in one snapshot and gone in the next.
Trend trend_of(const std::vector<uint64_t>& sizes, uint64_t freed);

struct DiffRow {
    std::string name;
    // Objects, from the first snapshot to the last. Across runs, only the change in their number is known.
    uint64_t added = 0;
    uint64_t freed = 0;
    int64_t delta = 0;
    std::vector<uint64_t> sizes;  // by snapshot
    Trend trend = Trend::unknown;
    std::optional<double> rate;  // bytes per second, within a run
};

// A branch of the folded dominator tree.
struct GrowthBranch {
    uint32_t depth = 0;
    std::string name;
    int64_t delta = 0;  // with all below it, shown or not
    int64_t own_delta = 0;
    int64_t own_count = 0;
    std::string via = {};  // the field that leads to it
};

// The branch that grew most under one holder, or under one field of a root.
struct GrowthSpot {
    std::string holder;
    int64_t holder_delta = 0;
    bool leaked = false;
    std::string kind;
    bool are_nodes = false;  // of a container
    int64_t delta = 0;
    int64_t count = 0;
    // Of an example in the last snapshot:
    uint64_t address = 0;
    std::string path;                 // empty if it is leaked
    bool path_is_expression = false;  // and so short enough for a sentence
    std::vector<CallFrame> stack;
};

// New objects of one type that took the place of shared values.
struct Copies {
    std::string name;
    Amount amount;
    std::string path;  // to the largest; empty if it is leaked
};

struct Compared {
    std::string file;
    Process process;
    Amount heap = {};
    Amount leaked = {};
    uint64_t mapped = 0;  // resident bytes of mappings
};

struct Diff {
    DiffGrouping grouping = DiffGrouping::root;
    bool one_run = true;
    std::vector<Compared> snapshots;  // oldest first
    DiffRow total;
    std::vector<DiffRow> rows;  // largest growth first
    uint64_t row_count = 0;
    std::optional<DiffRow> largest_loss;  // listed or not
    std::vector<GrowthBranch> tree;       // in preorder
    std::vector<GrowthSpot> spots;
    std::vector<Copies> copies;         // largest first
    std::vector<std::string> suspects;  // sentences
    Caveats caveats;
};

struct DiffOptions {
    DiffGrouping grouping = DiffGrouping::root;
    bool one_run = true;
    size_t rows = 0;
    size_t branches = 0;
};

// open(index) is called once for each of the `count` heaps; the oldest has index 0. Only the newest heap and
// one other are in memory at a time. Throws if the heap is not visible in one of the snapshots.
Diff diff(size_t count, const std::function<std::unique_ptr<Heap>(size_t)>& open, const DiffOptions& options);

void write_text(const Diff& diff, const Context& context, Screen& screen);
Json json_of(const Diff& diff);

}  // namespace mi
