#pragma once

#include "heap/names.h"

namespace mi {

// Words of a thread's stack or registers that point at objects which something else owns.
struct StackBorrow {
    std::string thread;
    std::string via;  // of the first word
    uint64_t words = 0;
};

// The threads with such words that point at `objects`.
std::vector<StackBorrow> stack_borrows_into(const Heap& heap, Names& names, const Bits& objects);

// The same for `objects` and their dominators, through which a stack reaches them too.
std::vector<StackBorrow> stack_borrows_above(Heap& heap, Names& names, Bits objects);

}  // namespace mi
