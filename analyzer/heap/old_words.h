// How far old words leave an answer in doubt. In a snapshot from outside, an untyped word may be a real
// reference or be left from its block's earlier use, so it holds its target jointly with a rival. Both
// functions find nothing in other snapshots.
#pragma once

#include "heap/heap.h"

namespace mi {

// The blocks that both a typed pointer and such a word hold.
uint64_t count_shared_with_words(const Heap& heap);

struct Sharing {
    Bits unsure;        // what the rest of the heap holds only by such words, or by borrows
    Bits sure_holders;  // the nodes of that rest that hold a part in another way
};
// For the part of `deep` outside `dropped`.
Sharing weigh_sharing(const Heap& heap, const Bits& deep, const Bits& dropped);

}  // namespace mi
