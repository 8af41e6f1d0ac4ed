#pragma once

#include <functional>

#include "graph/components.h"
#include "heap/names.h"

namespace mi {

// Finds the fields that close reference cycles, such as "Session.cart": those whose references stay within a
// strongly connected component of `graph`. Returns a list for each of `groups`. The rarest field comes first,
// since that is the one to make weak. group_of(block) returns the block's group, or none.
std::vector<std::vector<std::string>> closing_fields(const Heap& heap, Names& names, const Graph& graph,
                                                     const Components& strong,
                                                     std::span<const uint32_t> groups,
                                                     const std::function<uint32_t(Node)>& group_of);

// Shortens the list to fit in a sentence. A last item such as "3 more" replaces the fields left out.
std::vector<std::string> first_closing_fields(std::vector<std::string> fields);

}  // namespace mi
