// Three ways to break down the live heap. Each function calls begin_snapshot() on its Outline, and adds every
// live object once.
#pragma once

#include "heap/names.h"
#include "outputs/page/outline.h"

namespace mi {

// Where a snapshot's objects and holders are in the outline of the dominator tree.
struct Placement {
    std::vector<Outline::Id> branch_of;  // by node; none for one that is not live
    std::unordered_map<Outline::Id, uint32_t> holder_at;
};

// The dominator tree below each holder, folded like that of `mi tree`. `identities` are those of the holders.
Placement add_by_dominator(Heap& heap, Names& names, std::span<const uint64_t> identities, Outline& outline);

// The functions of the allocation stacks, outermost first and without plumbing. Gives the branch of each
// stack, or none.
std::vector<Outline::Id> add_by_caller(Heap& heap, Names& names, Outline& outline);

// The same for any amounts by stack.
std::vector<Outline::Id> add_by_caller(std::span<const Amount> amounts, Names& names, Outline& outline);

void add_by_kind(Heap& heap, Names& names, Outline& outline);

}  // namespace mi
