// Breaks groups of objects down by kind (see KindId in heap/names.h).
#pragma once

#include <functional>

#include "heap/names.h"

namespace mi {

struct Part {
    std::string name;  // the kind's name
    Amount amount;
};

// For each of `groups`, its kinds, largest first. group_of(block) returns the block's group, or none.
std::vector<std::vector<Part>> composition_of(const Heap& heap, Names& names,
                                              std::span<const uint32_t> groups,
                                              const std::function<uint32_t(Node)>& group_of);

// Returns a number for each group of objects. Two groups get the same number if they contain the same set of
// kinds. group_of(object) returns a number below `groups`, or none.
std::vector<uint32_t> number_by_kinds(const Heap& heap, Names& names, size_t groups,
                                      const std::function<uint32_t(Node)>& group_of);

}  // namespace mi
