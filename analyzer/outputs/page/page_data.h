#pragma once

#include "outputs/page/row_sets.h"
#include "outputs/page/series.h"
#include "questions/why/why.h"

namespace mi {

// By the key of a list or tree in the page's data.
using PageSets = std::map<std::string, RowSets>;

// The JSON that web/data.js describes, escaped for use in a script element. Trees get about `rows` rows, and
// lists fewer. Pass `sets` for a page that has a server to ask; it is filled with the objects behind each
// row.
std::string page_data(const Series& series, const PathsToAll& paths, size_t rows, PageSets* sets = nullptr);

}  // namespace mi
