#pragma once

#include "questions/top/top.h"

namespace mi {

// Groups the objects by the value of `field`, such as "status" or "customer.country". Those that lack the
// field are left out. Throws if all do, or if the snapshot has no contents.
Top top_by_value(Heap& heap, Names& names, const Bits& objects, const std::string& field, size_t limit);

}  // namespace mi
