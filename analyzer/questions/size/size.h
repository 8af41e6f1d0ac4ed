#pragma once

#include "questions/common/answer.h"
#include "questions/common/stack_borrows.h"

namespace mi {

class HeapIndex;

struct Size {
    uint64_t roots = 0;  // how many were selected
    Amount shallow;
    uint64_t used = 0;
    uint64_t allocated = 0;
    Amount leaked;  // the part of `shallow`
    Amount deep;
    Amount retained;
    Amount perhaps_retained;    // of the rest of `deep`, what may be freed too; see unsure_sharing.h
    bool only_borrows = false;  // it reaches nothing, but has references that do not count
    uint64_t mapped_deep = 0;   // resident bytes of mappings
    uint64_t mapped_retained = 0;
    std::vector<std::string> other_roots;  // the first few that also reach part of `deep`
    uint64_t other_root_count = 0;
    std::vector<StackBorrow> stack_borrows;  // into what is retained
};

// An `index` only makes it faster. `shared` are further objects that the selection reaches, besides those
// that its nodes lead to; see Selection.
Size size_of(Heap& heap, Names& names, const Bits& selection, const HeapIndex* index = nullptr,
             std::span<const Node> shared = {});

// Only the figures from `deep` on.
Size reach_of(Heap& heap, Names& names, const Bits& selection, const HeapIndex* index,
              std::span<const Node> shared);

// What dropping the selection would free, with the selection itself.
Bits retained_nodes(const Heap& heap, const Bits& selection);

void write_text(const Size& size, const Context& context, Screen& screen);
Json json_of(const Size& size);

}  // namespace mi
