// Finds out what a free depends on. A branch decides a free if one of its sides leads there, and another
// leaves the function without. What matters then is where the branch has its number from:
//
//     if (p != nullptr) delete p;         no number: the free is sure
//     if (owns) delete p;                 the pointer's holder: it is guarded
//     if (--p->count == 0) delete p;      the target, or a block beside it: it is counted
#pragma once

#include "arch/code/trace.h"

namespace mi::code {

// Sets the conditions of the uses in `graph` that may release. `loaded_from` has each node's sources.
void find_conditions(const Trace& trace, const std::vector<std::vector<Pointer>>& loaded_from,
                     Summary& graph);

}  // namespace mi::code
