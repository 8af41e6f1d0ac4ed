// What the parts of the page's data and the explorer's answers share.
#pragma once

#include "render/json.h"
#include "render/json_fields.h"

namespace mi {

// An answer as its command's --json gives it, without the caveats, which the page has once.
template <class Answer>
Json as_printed(const Answer& answer) {
    Json fields = Json::parse(json_text(answer, Caveats{}));
    for (const char* caveat : {"heap_visible", "leaks_certain", "warnings"}) fields.erase(caveat);
    return fields;
}

template <class Item>
void keep_first(size_t count, std::vector<Item>& items) {
    if (items.size() > count) items.resize(count);
}

inline Json index_or_null(uint32_t index) { return index == none ? Json() : Json(index); }

// With printable strings of a bounded length, and safe within a script element.
std::string text_for_page(Json value);

}  // namespace mi
