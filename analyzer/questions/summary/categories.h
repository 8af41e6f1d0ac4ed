// The live heap by the kinds that a runtime has declared, and what copy-on-write saves.
#pragma once

#include "heap/names.h"

namespace mi {

struct Category {
    size_t index = 0;  // into category_names
    Amount amount;
    uint64_t used = 0;
};

// Those that have objects. Empty if nothing is declared.
std::vector<Category> live_categories(const Heap& heap, const Names& names);

struct SharedValues {
    Amount shared;            // each once
    uint64_t if_written = 0;  // the bytes of the copies that all their holders but one would get
};

SharedValues find_shared_values(const Heap& heap);

}  // namespace mi
