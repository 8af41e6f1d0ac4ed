#pragma once

#include "symbols/symbolizer.h"

namespace mi {

// The collector records whatever looks like the vtable of a class without RTTI. This gives each the name in
// its symbol, and takes the class away from the blocks of those that have no such symbol.
void name_classes_without_rtti(Snapshot& snapshot, Symbolizer& symbolizer);

}  // namespace mi
