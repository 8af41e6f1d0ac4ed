// What groups of objects consist of.
#pragma once

#include <functional>

#include "heap/names.h"

namespace mi {

struct Part {
    std::string name;  // of a kind
    Amount amount;
};

// For each of `groups`, its kinds, largest first. group_of(block) is a group, or none.
std::vector<std::vector<Part>> composition_of(const Heap& heap, Names& names,
                                              std::span<const uint32_t> groups,
                                              const std::function<uint32_t(Node)>& group_of);

// A number for each group of objects, equal for two groups if they have the same set of kinds.
// group_of(object) is below `groups`, or none.
std::vector<uint32_t> number_by_kinds(const Heap& heap, Names& names, size_t groups,
                                      const std::function<uint32_t(Node)>& group_of);

}  // namespace mi
