#pragma once

#include <functional>

#include "heap/names.h"

namespace mi {

// A shortest path from a root, in one line.
struct HoldingPath {
    Node end = none;             // none if no root reaches what was wanted
    std::string text;            // "g_shop.accounts[…].history", or "server → block from initServer"
    bool is_expression = false;  // every step is a field, so the text alone names the end
};

// Finds the path to the nearest object that is `wanted`. The search stops there, so it seldom visits much of
// the heap.
HoldingPath holding_path(const Heap& heap, Names& names, const std::function<bool(Node)>& wanted);

}  // namespace mi
