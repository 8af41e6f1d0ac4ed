#pragma once

#include "heap/names.h"

namespace mi {

// A path with a key may name a value that is only a part of an object. It then stands for the objects that
// would go with that value. The others that the value points at are `shared`.
struct Selection {
    Bits nodes;
    Bits shared;

    Bits reached() const;
};

// What any of `selectors` match. Throws if one is malformed or matches nothing.
Selection select(Heap& heap, Names& names, const std::vector<std::string>& selectors);
inline Bits select_nodes(Heap& heap, Names& names, const std::vector<std::string>& selectors) {
    return select(heap, names, selectors).nodes;
}

bool is_selector(const std::string& word);

// Throws if `selector` is malformed, which can be told before a snapshot is read.
void check_selector(const std::string& selector);

}  // namespace mi
