#pragma once

#include <functional>

#include "graph/components.h"
#include "heap/names.h"

namespace mi {

// For each of `groups`, the fields such as "Session.cart" whose references stay within a strong component of
// `graph`, the rarest first: that is the one to weaken. group_of(block) is a group, or none.
std::vector<std::vector<std::string>> closing_fields(const Heap& heap, Names& names, const Graph& graph,
                                                     const Components& strong,
                                                     std::span<const uint32_t> groups,
                                                     const std::function<uint32_t(Node)>& group_of);

// Few enough for a sentence. A last "3 more" stands for the others.
std::vector<std::string> first_closing_fields(std::vector<std::string> fields);

}  // namespace mi
