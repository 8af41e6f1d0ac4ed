#pragma once

#include "heap/names.h"

namespace mi {

// Words of a thread's stack or registers that point at objects which something else owns.
struct StackBorrow {
    std::string thread;
    std::string via;  // where the first of these words lies
    uint64_t words = 0;
};

// One entry for each thread that has such words pointing at any of `objects`.
std::vector<StackBorrow> stack_borrows_into(const Heap& heap, Names& names, const Bits& objects);

// The same, but words that point at a dominator of `objects` count too, since they also lead there.
std::vector<StackBorrow> stack_borrows_above(Heap& heap, Names& names, Bits objects);

}  // namespace mi
