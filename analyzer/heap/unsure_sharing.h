// Where objects are said to be held jointly only because the evidence does not settle who owns them. In a
// snapshot from outside, an untyped word may be a real reference or be left from its block's earlier use. In
// any snapshot, a word in a union may have been copied from the stack, and a destructor's callback may or may
// not free its argument.
#pragma once

#include "heap/heap.h"

namespace mi {

// The blocks that are held both by a typed pointer and by a word that may be old.
uint64_t count_shared_with_words(const Heap& heap);

struct Sharing {
    Bits unsure;        // what may be freed along with `dropped` after all
    Bits sure_holders;  // the nodes outside `deep` that hold a part, and not by an old word
};
// For the part of `deep` outside `dropped`.
Sharing weigh_sharing(const Heap& heap, const Bits& deep, const Bits& dropped);

}  // namespace mi
