#pragma once

#include "heap/names.h"

namespace mi {

// The nodes that selectors match. A path with a key may name a value that is only a part of an object.
// `nodes` then has the objects that would be freed with that value, and `shared` has the others that it
// points at.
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
