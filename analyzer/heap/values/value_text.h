// Values as text: in one line, or as rows with the parts indented.
#pragma once

#include "heap/values/values.h"

namespace mi {

inline constexpr size_t usual_text_length = 64;

// Of about `length` characters. What is left out is marked by "…".
std::string brief_text(Values& values, Value value, size_t length = usual_text_length);
std::string brief_text_of_block(Values& values, Node block);
inline std::string key_text(Values& values, Value key) { return brief_text(values, key); }

// Each container gives its first `limit` elements.
std::vector<ValueLine> lines_of(Values& values, const Item& item, size_t limit);
std::vector<ValueLine> lines_of_object(Values& values, Node object, size_t limit);

}  // namespace mi
