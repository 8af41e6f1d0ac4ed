// What the parts of the page's data and the explorer's answers share.
#pragma once

#include "questions/common/json.h"
#include "questions/questions.h"

namespace mi {

template <class Item>
void keep_first(size_t count, std::vector<Item>& items) {
    if (items.size() > count) items.resize(count);
}

inline Json index_or_null(uint32_t index) { return index == none ? Json() : Json(index); }

// With printable strings of a bounded length, and safe within a script element.
std::string text_for_page(Json value);

}  // namespace mi
