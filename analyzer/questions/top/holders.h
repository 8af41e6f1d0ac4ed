#pragma once

#include "heap/holder_names.h"
#include "questions/common/answer.h"
#include "questions/common/composition.h"

namespace mi {

// The name shown in place of a holder for leaked objects.
inline constexpr const char* leaked_holder = "(leaked)";

struct HolderRow {
    uint32_t holder = 0;
    std::string name;
    std::vector<std::string> roots;  // the first of them
    uint64_t root_count = 0;
    Amount held;
    uint64_t mapped = 0;  // resident bytes of mappings
    std::vector<Part> contents;
};

struct TopHolders {
    std::vector<HolderRow> rows;
    Amount total;  // of all holders, listed or not
    uint64_t mapped = 0;
    uint64_t row_count = 0;
    // Mappings do not count in the ranking, so their largest holder may not be listed.
    uint64_t most_mapped = 0;
    std::string most_mapped_holder;
    uint32_t most_mapped_id = none;
};

// Whether mappings are worth a column beside these blocks. A stray page is not.
inline bool mappings_matter(uint64_t mapped, Amount blocks) { return mapped > blocks.size / 20; }

// Ranks the holders of the live objects among `objects`. A holder may consist of nearly all of a program's
// roots, so each row lists at most `most_roots`.
TopHolders top_holders(Heap& heap, Names& names, const Bits& objects, size_t limit, size_t most_roots);

// Whether all its roots are the loader's, or the C and C++ libraries'.
bool is_run_times_own(Heap& heap, uint32_t holder);

void write_text(const TopHolders& top, const Context& context, Screen& screen);
Json json_of(const TopHolders& top);

// The parts that the summary shares.
void write_holders(const TopHolders& top, const Context& context, Screen& screen);
void suggest_tree_of(const HolderRow& holder, const Context& context, Screen& screen);
bool has_cut_name(const TopHolders& top);
Json json_of(const HolderRow& row);

}  // namespace mi
