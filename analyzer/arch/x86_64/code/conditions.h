// Finds out which conditions a free depends on. A branch controls a free if one of its sides leads to the
// free, and another leaves the function without it. The condition is classified by where the tested number
// comes from:
//
//     if (p != nullptr) delete p;         no number is tested: the free is unconditional
//     if (owns) delete p;                 from the object that has the pointer: the free is guarded
//     if (--p->count == 0) delete p;      from the target, or a block beside it: the free is counted
#pragma once

#include "arch/code/trace.h"

namespace mi::code {

// Sets the conditions of the uses in `graph` that may release. `loaded_from` has each node's sources.
void find_conditions(const Trace& trace, const std::vector<std::vector<Pointer>>& loaded_from,
                     Summary& graph);

}  // namespace mi::code
