#pragma once

#include "heap/names.h"

namespace mi {

// The nodes that any of `selectors` match. Throws if one is malformed or matches nothing.
Bits select_nodes(Heap& heap, Names& names, const std::vector<std::string>& selectors);

bool is_selector(const std::string& word);

// Throws if `selector` is malformed, which can be told before a snapshot is read.
void check_selector(const std::string& selector);

}  // namespace mi
