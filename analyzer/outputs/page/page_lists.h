// The page's tables whose rows stand for sets of objects: the rankings and the waste.
#pragma once

#include <functional>

#include "outputs/page/holdings.h"

namespace mi {

// Takes the sets of the list that has this key in the data.
using KeepSets = std::function<void(const std::string& key, RowSets sets)>;

// Each list gets up to `limit` rows.
void add_lists(Heap& heap, Names& names, Holdings& holdings, size_t limit, const KeepSets& keep, Json& data);

}  // namespace mi
